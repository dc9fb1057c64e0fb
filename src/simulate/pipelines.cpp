#include "simulate/pipelines.h"

#include <algorithm>

namespace polyfuse::simulator {
namespace {

/// -1 for a leaf outside the pipeline.
Index stage_of(const Pipeline& pipeline, int leaf) {
  if (leaf >= pipeline.bounds.back()) return -1;
  return std::ranges::upper_bound(pipeline.bounds, leaf) - pipeline.bounds.begin() - 1;
}

Index tiles_in_flight(const Tree& tree, const Holder& home) {
  Index most = 1;
  for (const Pipeline& pipeline : tree.pipelines) {
    const Index made = stage_of(pipeline, tree.tensors[home.tensor].writer);
    if (made < 0) continue;
    for (const int user : home.users) most = std::max(most, stage_of(pipeline, user) - made + 1);
  }
  return most;
}

}  // namespace

std::vector<PipelineCounts> count_pipelines(const Execution& execution) {
  std::vector<PipelineCounts> counts;
  for (const Pipeline& pipeline : execution.tree.pipelines) {
    std::vector<bool> is_arrival(execution.trace.outer_moments.size());
    for (int leaf = pipeline.bounds.front(); leaf < pipeline.bounds.back(); ++leaf) {
      for (const Step& step : execution.trace.steps[leaf]) {
        is_arrival[execution.trace.time(leaf, step, pipeline.depth)] = true;
      }
    }
    counts.push_back({pipeline.bounds, std::ranges::count(is_arrival, true), pipeline.location});
  }
  return counts;
}

void overlap_stages(const Tree& tree, const Holder& holder, HolderCounts& counts) {
  if (holder.is_home()) counts.stages = tiles_in_flight(tree, holder);
  // Pipelines nest or lie apart, so covering one never makes a lifetime meet a larger one anew.
  for (const Pipeline& pipeline : tree.pipelines) {
    const int first = pipeline.bounds.front();
    const int last = pipeline.bounds.back() - 1;
    if (counts.last_live < first || last < counts.first_live) continue;
    counts.first_live = std::min(counts.first_live, first);
    counts.last_live = std::max(counts.last_live, last);
  }
}

}  // namespace polyfuse::simulator
