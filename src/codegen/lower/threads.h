#pragma once

#include <array>
#include <map>
#include <tuple>

#include "codegen/lower/dataflow.h"
#include "codegen/lower/scope.h"

namespace polyfuse::codegen {

/// Spreads the spatial loops of one launch over blocks, warps and lanes. Each loop's iteration is a digit of
/// one of those numbers.
class Threads {
 public:
  /// Sizes the kernel's grid and block, and defines the digits in `body`. Throws InputError past a GPU's
  /// limits.
  Threads(const Dataflow& flow, Stretch einsums, Scope& scope, ir::Kernel& kernel, ir::Body& body);

  Index count() const { return count_; }
  /// The number of the thread in its block.
  const Form& thread() const { return thread_; }
  const Form& lane() const { return coordinates_[static_cast<std::size_t>(GpuFanout::Lanes)]; }
  /// Adds the values of the keys of an einsum's spatial loops, and of its coordinates.
  void bind(int einsum, Binding& binding) const;
  /// Along a fanout for which an einsum has no loop, only the first instance works.
  Clause workers(int einsum) const;
  /// Likewise, along one on which a holder's keys do not tell its instances apart, only the first holds
  /// anything.
  Clause holders(const Holder& holder) const;

 private:
  void add_digits(int einsum, GpuFanout fanout, Scope& scope, ir::Body& body);

  const Dataflow& flow_;
  Index count_ = 1;
  Form thread_;
  std::array<Form, 4> coordinates_;  // By GpuFanout.
  std::map<int, Binding> keys_;      // By einsum.
  // By name, tile, weight and the next weight.
  std::map<std::tuple<std::string, Index, Index, Index>, Form> digits_;
};

}  // namespace polyfuse::codegen
