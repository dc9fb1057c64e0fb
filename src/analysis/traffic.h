#pragma once

#include "analysis/tiling.h"

namespace polyfuse::analysis {

/// The operations, occupancy and traffic of a legal tiling.
Counts count_traffic(Tiling tiling, const Trace& trace);

/// The keys by which the component `parent` tells its transfers to the component `child` apart, given the
/// child's `time`. Instances of the child that agree in them share one.
Keys distinct_by(const Tree& tree, Use use, int parent, int child, Keys time);

}  // namespace polyfuse::analysis
