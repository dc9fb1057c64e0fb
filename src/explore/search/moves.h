#pragma once

#include <functional>
#include <vector>

#include "explore/search/problem.h"

// The search goes from the last einsum to the first, as tiles are inferred from consumer to producer.

namespace polyfuse::mapper {

/// What a fused loop makes of a tensor.
struct Cut {
  static constexpr int kUnseen = -1;  ///< No einsum under the loop has used the tensor yet.
  static constexpr int kWhole = -2;   ///< Every iteration touches the same elements.
  static constexpr int kMixed = -3;

  int rank = kUnseen;
  Index advance = 0;  ///< From one iteration to the next.
  Index steady = 0;   ///< The extent of most tiles. It exceeds the advance by the halo.
  Index largest = 0;

  bool overlaps() const { return steady > advance; }
  auto operator<=>(const Cut&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct OpenLoop {
  int name = 0;  ///< As in Problem::names.
  int dimension = -1;
  Index tile = 1;
  Index trips = 1;

  auto operator<=>(const OpenLoop&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// A tensor with its anchor.
struct Placed {
  int tensor = 0;
  Anchor anchor;
  int depth = 0;
  bool recomputes = false;  ///< Whether it drops the halo of the loop above it.
  int live_depth = 0;       ///< It takes room throughout the loop beneath this depth.
  double bits = 0;
  std::array<Cut, kMostFused> cuts{};

  auto operator<=>(const Placed&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// What lies between two neighbouring einsums: the loops above both, and the tensors used on both sides.
struct Boundary {
  std::vector<OpenLoop> loops;
  std::vector<Placed> tensors;  ///< Ascending.

  auto operator<=>(const Boundary&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// A way to put an einsum before a boundary.
struct Move {
  Site site;
  std::vector<OpenLoop> loops;  ///< The boundary's, and then those that end with this einsum.
  std::vector<Placed> added;    ///< The tensors of which it is the last user.
  std::vector<Index> steady;    ///< By variable, the extents that the loops leave.
  std::vector<Index> largest;
  Boundary before;
};

struct MoveLimits {
  int fused_loops = 0;
  bool is_apart = false;  ///< Whether each tensor keeps to its outermost home.
};

/// Stops once `take` returns false. Returns whether more fused loops would have given more moves.
bool for_each_move(const Problem& problem, int einsum, const Boundary& after, const MoveLimits& limits,
                   const std::function<bool(const Move&)>& take);

/// The anchor as one einsum sees it.
Anchor anchor_for(const Problem& problem, int einsum, int tensor, Anchor anchor);

}  // namespace polyfuse::mapper
