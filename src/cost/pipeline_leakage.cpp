#include "cost/pipeline_leakage.h"

#include <algorithm>
#include <functional>
#include <span>

#include "cost/einsum_cost.h"

namespace polyfuse::cost {
namespace {

void share_leakage(const Architecture& architecture, Evaluation& evaluation, int pipeline) {
  const std::vector<int>& bounds = evaluation.counts.pipelines[pipeline].bounds;
  const auto einsums = std::span(evaluation.einsums).subspan(bounds.front(), bounds.back() - bounds.front());
  double summed_latency = 0;
  for (EinsumCost& einsum : einsums) {
    summed_latency += einsum.latency.value_or(0);
    einsum.energy = 0.0;
  }
  for (int component = 0; component < std::ssize(architecture.components); ++component) {
    const Cost joules =
        pipeline_leakage(architecture, evaluation, pipeline, component, &LeakingInstances::charged);
    for (EinsumCost& einsum : einsums) {
      Cost share = einsum.latency;
      if (share && *share > 0) *share /= summed_latency;
      einsum.components[component].leakage_energy = product(joules, share);
      accumulate(einsum.energy, einsum.components[component].energy());
    }
  }
}

}  // namespace

Cost pipeline_leakage(const Architecture& architecture, const Evaluation& evaluation, int pipeline,
                      int component, double LeakingInstances::*instances) {
  if (architecture.components[component].kind == ComponentKind::Container) return 0.0;
  const std::vector<int>& bounds = evaluation.counts.pipelines[pipeline].bounds;
  const Cost& latency = evaluation.pipelines[pipeline].latency;
  std::vector<std::pair<double, double>> draws;  // Watts, and for how many seconds.
  for (int turn = bounds.front(); turn < bounds.back(); ++turn) {
    const EinsumCounts& einsum = evaluation.counts.einsums[turn];
    const Cost watts = product(architecture.models[einsum.einsum].components[component].leak_power,
                               leaking_instances(architecture, einsum, component).*instances);
    const Cost& seconds = evaluation.einsums[turn].latency;
    if (product(watts, seconds) == 0.0) continue;
    if (!watts || !seconds || !latency) return std::nullopt;
    draws.emplace_back(*watts, *seconds);
  }
  std::sort(draws.begin(), draws.end(), std::greater<>());
  double joules = 0;
  double seconds_left = latency.value_or(0);
  for (const auto& [watts, seconds] : draws) {
    const double powered = std::min(seconds, seconds_left);
    joules += watts * powered;
    seconds_left -= powered;
  }
  return joules;
}

void share_pipeline_leakage(const Architecture& architecture, Evaluation& evaluation) {
  for (int pipeline = 0; pipeline < std::ssize(evaluation.pipelines); ++pipeline) {
    if (is_outermost(evaluation, pipeline)) share_leakage(architecture, evaluation, pipeline);
  }
}

}  // namespace polyfuse::cost
