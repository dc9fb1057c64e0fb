#pragma once

#include "analysis/space.h"
#include "analysis/trace.h"

namespace polyfuse::analysis {

/// Who runs what, and when.
struct Tiling {
  const Tree& tree;
  std::vector<poly::Relation> spaces;      ///< By einsum: [] -> operations, all that there are.
  std::vector<poly::Relation> operations;  ///< By einsum: all its keys -> the one operation run there.
  std::vector<Index> radices;              ///< By loop: if spatial, its greatest run number plus one.

  /// `keys` -> the elements that one operand touches.
  poly::Relation touched(Use use, Keys keys) const {
    return analysis::touched(operations[use.einsum], tree.operand(use), keys);
  }
  /// `keys` -> the elements that any of the uses touches.
  poly::Relation touched(std::span<const Use> uses, Keys keys) const;
  /// An einsum's coordinate along a fanout, from the keys of its loops there.
  std::vector<poly::KeyTerm> coordinate(const EinsumNode& einsum, const DimensionNode& dimension) const;
};

/// Applies every loop, and settles followers and producers. Throws InputError if a follower is left
/// with operations that never run.
Tiling tile(const Tree& tree, const Sizes& sizes, Arithmetic arithmetic, const Trace& trace);

}  // namespace polyfuse::analysis
