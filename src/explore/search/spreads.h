#pragma once

#include <map>
#include <vector>

#include "explore/search/effort.h"
#include "explore/search/holdings.h"

// How one einsum is spread over the fanouts.

namespace polyfuse::mapper {

/// For each of a route's dimensions, the iterations of each axis on it.
using Spread = std::vector<Extents>;

/// For each of a route's dimensions, the part of its `min_usage` that is reached, at most 1.
using Usage = std::vector<double>;

/// What loops that are shared with other einsums have settled.
struct FusedSpread {
  std::map<int, Extents> factors;  ///< By dimension.
  int pinned = -1;                 ///< The fanouts of this component and outer ones take no further loop.

  auto operator<=>(const FusedSpread&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// A dimension's `min_usage`. A warp should have all of its lanes.
double wanted_usage(const Architecture& architecture, const ArchitectureModel& model, int dimension);

/// The usages that no spread betters: just one, all of 1, if every `min_usage` can be met at once.
std::vector<Usage> highest_usages(const Nest& nest, const Route& route);

/// The spreads, fused loops included, that reach one of the `targets`. Of more than `most` it keeps those
/// that use the most instances, and clears `is_complete`.
std::vector<Spread> list_spreads(const Nest& nest, const Route& route, const FusedSpread& fused,
                                 const std::vector<Usage>& targets, std::size_t most, bool& is_complete,
                                 Effort& effort);

/// Whether `reuse` and `loop_bounds` hold.
bool obeys_fanout_rules(const Nest& nest, const Route& route, const Spread& spread, const Held& held);

}  // namespace polyfuse::mapper
