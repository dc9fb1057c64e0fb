#pragma once

#include <functional>
#include <vector>

#include "explore/search/catalogue.h"
#include "explore/search/site.h"

namespace polyfuse::mapper {

/// How the memories are shared. Both are by component.
struct Sharing {
  std::vector<int> pool_of;    ///< -1 for one that is no pool.
  std::vector<bool> is_roomy;  ///< Whether all tensors would fit in it at once.
};

struct PartialsQuery {
  const Nest& nest;
  const Goal& goal;
  const Sharing& sharing;
  const Catalogue& catalogue;
  const Site& site;
  const std::vector<Score>& ceilings;  ///< What one of these covers is not wanted.
  /// Asked now and then, with whether something is found; true ends the search.
  const std::function<bool(bool)>& should_stop;
};

struct Partials {
  std::vector<Partial> best;  ///< None covers another in its score and, where others care, in its bits.
  std::vector<Score> ceilings;
  bool is_complete = true;
  std::int64_t steps = 0;
};

/// A branch and bound over the order of one einsum's holders and the loops between them.
Partials find_partials(const PartialsQuery& query);

/// The part of a site that its catalogue depends on, beside the anchors.
FusedSpread fused_spread(const Site& site);

}  // namespace polyfuse::mapper
