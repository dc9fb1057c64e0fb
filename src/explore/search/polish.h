#pragma once

#include "explore/search/effort.h"
#include "explore/search/judge.h"
#include "polyfuse/analysis/workload_size.h"

namespace polyfuse::mapper {

/// Changes one tile size or one `retain` at a time, for as long as `evaluate` finds that better for the goal.
/// The spec's mapping must be valid, and have its einsums in the order of the workload. Empty if nothing
/// helps.
std::optional<Mapping> polish(const Spec& spec, const WorkloadSize& size, const Goal& goal, bool even_tiles,
                              Effort& effort);

}  // namespace polyfuse::mapper
