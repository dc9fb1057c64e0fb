#pragma once

#include "polyfuse/cost/evaluation.h"

namespace polyfuse::cost {

/// Fills in `holders`, `memories`, `dimensions` and `fits` from `counts`.
void measure_occupancy(const Workload& workload, const Architecture& architecture, Evaluation& evaluation);

}  // namespace polyfuse::cost
