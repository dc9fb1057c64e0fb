#include "simulate/trace.h"

#include <algorithm>

namespace polyfuse::simulator {

Id Trace::time(int leaf, const Step& step, int depth) const {
  Id moment = step.moment;
  for (auto level = std::ssize(tree->leaves[leaf].temporal_loops) + 1; level > depth; --level) {
    moment = outer_moments[moment];
  }
  return moment;
}

std::uint64_t Trace::coordinate(Id lane, int dimension) const {
  std::uint64_t coordinate = 0;
  std::uint64_t weight = 1;
  for (; lane != 0; lane = lanes[lane].outer) {
    if (tree->loops[lanes[lane].loop].loop->dimension != dimension) continue;
    coordinate += weight * lanes[lane].iteration;
    weight *= radices[lanes[lane].loop];
  }
  return coordinate;
}

Id Trace::lane_above(Id lane, int first_leaf, int last_leaf) const {
  for (; lane != 0; lane = lanes[lane].outer) {
    const LoopNode& loop = tree->loops[lanes[lane].loop];
    if (loop.first_leaf <= first_leaf && last_leaf <= loop.last_leaf) break;
  }
  return lane;
}

int Trace::temporal_loop_between(int leaf, const Step& a, const Step& b) const {
  int depth = 0;
  for (const int loop : tree->leaves[leaf].temporal_loops) {
    ++depth;
    if (time(leaf, a, depth) != time(leaf, b, depth)) return loop;
  }
  return -1;
}

int Trace::spatial_loop_between(Id a, Id b, const std::vector<int>& dimensions) const {
  int outermost = -1;
  for (; a != b; a = lanes[a].outer, b = lanes[b].outer) {
    const int dimension = tree->loops[lanes[a].loop].loop->dimension;
    if (lanes[a].iteration != lanes[b].iteration && std::ranges::count(dimensions, dimension) > 0) {
      outermost = lanes[a].loop;
    }
  }
  return outermost;
}

Id Places::of(Id lane) {
  if (lane >= by_lane_.size()) by_lane_.resize(trace_->lanes.size());
  Id& place = by_lane_[lane];
  if (place == TupleNumbering::kEmpty) {
    for (const int dimension : dimensions_) {
      place = numbering_.append(place, static_cast<Index>(trace_->coordinate(lane, dimension)));
    }
  }
  return place;
}

}  // namespace polyfuse::simulator
