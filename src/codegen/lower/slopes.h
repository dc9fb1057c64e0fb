#pragma once

#include <vector>

#include "analysis/tree.h"
#include "codegen/lower/form.h"

namespace polyfuse::codegen {

/// How an index moves with the written loops, as far as the shape of the tree tells. It guides choices, such
/// as where a window starts and which loops to unroll; nothing's correctness rests on it.
struct Slope {
  poly::Keys loops = 0;  ///< Those that move it.
  Form steps;            ///< Over their keys: how far a step of each does, where that is plain.

  /// With the steps of these loops only.
  Form along(poly::Keys kept) const;
};

class Slopes {
 public:
  explicit Slopes(const analysis::Tree& tree);

  /// Of an index in an einsum's variables.
  Slope of(int einsum, const IndexExpression& index) const;
  /// Where an index is likely to start under some of the loops. Unlike a Slope, it follows quotients.
  Form origin(int einsum, const IndexExpression& index, poly::Keys loops) const;

 private:
  /// Hands what `loops` do to the indices of `source` on to the variables of `target`.
  void inherit(analysis::Use target, analysis::Use source, poly::Keys loops);

  const analysis::Tree& tree_;
  std::vector<std::vector<Slope>> slopes_;  // By einsum and variable.
};

}  // namespace polyfuse::codegen
