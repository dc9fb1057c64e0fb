#pragma once

#include "cost/leakage.h"
#include "polyfuse/cost/evaluation.h"

namespace polyfuse::cost {

/// The joules that some instances of a component leak while an outermost pipeline runs.
///
/// Each einsum keeps its instances powered for its own latency. Where einsums overlap the hungrier one
/// counts, and they are taken to overlap no more than the pipeline's latency forces them to. So a component
/// that is never gated leaks for the pipeline's latency, and one that a single stage wakes for that stage's.
Cost pipeline_leakage(const Architecture& architecture, const Evaluation& evaluation, int pipeline,
                      int component, double LeakingInstances::*instances);

/// Replaces the leakage of each pipelined einsum by a share of its outermost pipeline's, in proportion to
/// its latency. Call it after lay_out_in_time.
void share_pipeline_leakage(const Architecture& architecture, Evaluation& evaluation);

/// Whether no other pipeline encloses this one.
inline bool is_outermost(const Evaluation& evaluation, int pipeline) {
  return evaluation.einsums[evaluation.counts.pipelines[pipeline].bounds.front()].pipeline == pipeline;
}

}  // namespace polyfuse::cost
