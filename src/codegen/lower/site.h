#pragma once

#include <map>

#include "codegen/lower/buffers.h"
#include "codegen/lower/code.h"
#include "codegen/lower/nest.h"
#include "codegen/lower/threads.h"

namespace polyfuse::codegen {

/// The place in a kernel for which code is being made: the loops around it, and where the holders stand.
struct Site {
  const Dataflow& flow;
  const Spreads& spreads;
  const std::vector<ir::Array>& arrays;
  const Layouts& layouts;
  const Threads& threads;
  Scope& scope;
  ir::Kernel& kernel;
  std::vector<std::string>& warnings;

  Binding time;                              ///< The keys of the temporal loops.
  std::map<int, std::vector<Form>> origins;  ///< By holder on the chip and rank, in its current visit.
  Index unrolled_copies = 1;
  std::map<std::pair<Index, Index>, Form> lane_digits;  ///< By weight and extent.

  /// The keys of an einsum's loops that have a value here.
  Binding binding(int einsum) const;
  const ir::Buffer& buffer(int holder) const { return kernel.buffers[layouts.at(holder).buffer]; }
  /// A digit of the lane's number. It is defined at the top of the kernel.
  Form lane_digit(Index weight, Index extent);
  /// What this lane adds to the offsets in a window.
  Form lane_offset(const Window& window);
  /// Where a holder keeps an element, before any swizzle.
  Form position(int holder, const std::vector<Form>& element) const;
  /// The same as an index. Throws InputError if a warp holds the element, but not in a known register of this
  /// lane.
  ir::Expr address(int holder, const std::vector<Form>& element);
  ir::Expr load(int holder, ir::Expr address) const;
  /// Loads an element from whichever of a holder's parts has it.
  ir::Expr read(int holder, const std::vector<Form>& element);
  /// Converts the value to the buffer's type.
  ir::Statement store(int holder, ir::Expr address, ir::Expr value) const;
  /// Adds an access to the list, unless it is to registers. `is_own` marks one to a thread's own output.
  void note(std::vector<Access>& accesses, int holder, bool is_write, bool is_own) const;
  /// Once, however often the same code is made.
  void warn(const std::string& warning);
  /// Whether this many more copies of the code here are within bounds.
  bool may_unroll(Index iterations) const;
};

}  // namespace polyfuse::codegen
