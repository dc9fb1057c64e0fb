#pragma once

#include "polyfuse/cost/evaluation.h"

namespace polyfuse::cost {

/// Fills in `pipelines`, `latency`, the bottleneck and each einsum's `pipeline` from the einsums' latencies.
void lay_out_in_time(const Architecture& architecture, Evaluation& evaluation);

}  // namespace polyfuse::cost
