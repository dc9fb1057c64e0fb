#include "codegen/lower/distributions.h"

#include <optional>

#include "polyfuse/spec/distribution.h"
#include "polyfuse/spec/gpu_roles.h"

namespace polyfuse::codegen {
namespace {

/// By rank, the digits of registers and of lanes.
using Digits = std::vector<std::vector<Window::Digit>>;

struct Lanes {
  std::vector<poly::KeyTerm> keys;  ///< With their weights in a lane's number, the greatest first.
  Index count = 1;
};

Lanes lanes_of(const Dataflow& flow, int einsum) {
  const analysis::DimensionNode* dimension = flow.dimension(einsum, GpuFanout::Lanes);
  if (dimension == nullptr) return {};
  if (dimension->coordinate >= 0) return {{{dimension->coordinate, 1}}, kLanesPerWarp};
  Lanes lanes{flow.tiling().coordinate(flow.tree.einsums[einsum], *dimension)};
  if (lanes.keys.empty()) return lanes;
  const auto& [key, weight] = lanes.keys.front();
  const poly::KeyTerm number{key, 1};
  lanes.count = weight * (flow.tiling().operations(einsum, poly::bit(key)).greatest({&number, 1}) + 1);
  return lanes;
}

/// Adds a digit for each loop over lanes that moves a window. Returns whether that says all that they do.
bool add_lane_digits(const Lanes& lanes, const Layout& layout, Digits& digits) {
  Index outer = lanes.count;
  for (const auto& [key, weight] : lanes.keys) {
    const Index extent = std::exchange(outer, weight) / weight;
    int moved = 0;
    for (std::size_t rank = 0; rank < digits.size() && extent > 1; ++rank) {
      const Window& window = layout.ranks[rank].window;
      if (!contains(window.movers(), key)) continue;
      const Index step = coefficient(window.origin[0].value, key);
      if (window.origin.size() > 1 || ++moved > 1 ||
          contains(variables_of(window.origin[0].value - step * variable(key)), key))
        return false;
      const auto finer = std::ranges::find_if(
          digits[rank], [&](const Window::Digit& digit) { return std::abs(digit.stride) <= std::abs(step); });
      digits[rank].insert(finer, {extent, step, weight});
    }
  }
  return true;
}

Distribution distribution_of(const Digits& digits, const std::vector<int>& order, Index lane_count) {
  std::vector<std::vector<Index>> factors(digits.size());
  std::map<Index, Distribution::Digit> by_weight;
  std::vector<Distribution::Digit> registers;
  for (const int rank : order) {
    for (const Window::Digit& digit : digits[rank]) {
      const Distribution::Digit place{rank, static_cast<int>(factors[rank].size())};
      factors[rank].push_back(digit.extent);
      (digit.lane == 0 ? registers.emplace_back() : by_weight[digit.lane]) = place;
    }
  }
  std::vector<Index> replicas;
  std::vector<Distribution::Digit> lanes;
  for (Index weight = 1; weight < lane_count;) {
    const auto next = by_weight.lower_bound(weight);
    const Index end = next == by_weight.end() ? lane_count : next->first;
    if (end > weight) replicas.push_back(end / weight);
    const Distribution::Digit copy{Distribution::kReplica, static_cast<int>(replicas.size()) - 1};
    lanes.insert(lanes.begin(), end > weight ? copy : next->second);
    weight = end > weight ? end : weight * factors[next->second.axis][next->second.position];
  }
  return {factors, replicas, {lanes}, registers};
}

}  // namespace

void add_distribution(const Dataflow& flow, const Holder& holder, const Layout& layout, ir::Buffer& buffer) {
  if (holder.tiles.is_empty() || std::ranges::any_of(layout.ranks, &Layout::Rank::is_circular)) return;
  Digits digits;
  for (const Layout::Rank& rank : layout.ranks) digits.push_back(rank.window.digits);
  const Lanes lanes =
      holder.is_per_warp ? Lanes{.count = kLanesPerWarp} : lanes_of(flow, holder.users().first);
  if (!add_lane_digits(lanes, layout, digits)) return;
  buffer.distribution =
      std::make_shared<const Distribution>(distribution_of(digits, layout.order, lanes.count));
  for (const std::vector<Window::Digit>& of_rank : digits) {
    std::vector<Index>& steps = buffer.digit_steps.emplace_back();
    for (const Window::Digit& digit : of_rank) steps.push_back(digit.stride);
  }
}

}  // namespace polyfuse::codegen
