#pragma once

#include "codegen/ir.h"
#include "codegen/lower/dataflow.h"
#include "codegen/lower/spreads.h"

namespace polyfuse::codegen {

/// Where a holder on the chip keeps each element: row-major over a window on each rank, in `order`.
struct Layout {
  struct Rank {
    Window window;
    /// Whether an element's slot is its index modulo the window's, so that it stays put while the window
    /// moves.
    bool is_circular = false;
  };

  int buffer = 0;           ///< Position in Kernel::buffers.
  std::vector<int> order;   ///< The ranks, from the slowest to the fastest.
  std::vector<Rank> ranks;  ///< Empty in global memory, and if it never holds anything.
  /// If above 1, the runs of 16 bytes in a row change places in groups of so many, differently from row to
  /// row, so that the same run of eight rows lies in eight different banks.
  Index swizzle = 1;
  /// For registers that slide: how many places each moves down at a step of the innermost loop.
  Index shift = 0;
};

/// The 16-bit values in a row of one of the matrices that ldmatrix loads.
inline constexpr Index kMatrixRow = 8;

Layout lay_out(const Dataflow& flow, const Spreads& spreads, const std::vector<ir::Array>& arrays,
               int holder);

ir::Buffer buffer_on_chip(const Dataflow& flow, int holder, const Layout& layout);

}  // namespace polyfuse::codegen
