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

/// The workload with each awkward extent, such as 2,047, rounded up to one with many small divisors. Tiles
/// that divide those serve the real extents too. Empty if there is none, or if an index is a sum.
std::optional<WorkloadSize> round_extents(const Workload& workload, const WorkloadSize& size);

}  // namespace polyfuse::mapper
