#include "explore/search/ordering.h"

#include <algorithm>

namespace polyfuse::mapper {

bool precedes(const Nest& nest, int outer, int inner) {
  const auto is_forced = [&](int memory) {
    return nest.rules->component(memory).force_memory_hierarchy_order;
  };
  // A window's tile is contiguous only with each fanout's loops between the memories around it.
  return outer < inner && (nest.has_windows || (is_forced(outer) && is_forced(inner)));
}

bool anchors_are_in_order(const Nest& nest, const Site& site) {
  for (std::size_t inner = 0; inner < site.anchors.size(); ++inner) {
    for (std::size_t outer = 0; outer < site.anchors.size(); ++outer) {
      if (site.depths[outer] > site.depths[inner] &&
          precedes(nest, site.anchors[outer].component, site.anchors[inner].component))
        return false;
    }
  }
  return true;
}

bool follows_order_options(const Nest& nest, const Site& site, const Route& route, const Held& held,
                           std::span<const Step> path) {
  const int depth = static_cast<int>(site.loops.size());
  return std::ranges::all_of(route.levels, [&](int memory) {
    std::array<int, kMostOperands> loops_above = site.depths;
    int loops = depth;
    for (const Step& step : path) {
      if (step.operand < 0) ++loops;
      if (step.operand >= 0 && route.levels[step.level] == memory)
        loops_above[step.operand] = step.depth > depth ? loops : step.depth;
    }
    const auto is_followed = [&](const std::vector<SetFormula>& order) {
      int reached = 0;
      MemberSet placed = 0;
      for (const SetFormula& set : order) {
        const MemberSet members = set.at(held) & held[memory] & ~placed;
        placed |= members;
        const int before = reached;
        for (int operand = 0; operand < std::ssize(site.anchors); ++operand) {
          if (!has(members, operand) || (site.is_relaxed && site.anchors[operand].component == memory))
            continue;
          if (loops_above[operand] < before) return false;
          reached = std::max(reached, loops_above[operand]);
        }
      }
      return true;
    };
    const auto& options = nest.rules->component(memory).tensor_order_options;
    return options.empty() || std::ranges::any_of(options, is_followed);
  });
}

}  // namespace polyfuse::mapper
