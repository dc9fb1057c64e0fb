#pragma once

#include "polyfuse/analysis/counts.h"
#include "simulate/holdings.h"

namespace polyfuse::simulator {

/// Sets the tile, the live values and the lifetime of the Memory holder at `position` in Tree::holders.
void count_occupancy(const Execution& execution, const Holdings& holdings, int position,
                     HolderCounts& counts);

}  // namespace polyfuse::simulator
