#pragma once

#include "analysis/tiling.h"
#include "explore/explain/selection.h"
#include "polyfuse/explore/explain.h"

namespace polyfuse::explained {

/// Gives an explanation that has its accounts the bounds, the energy, the memories and the compulsory
/// traffic.
void tell_story(const analysis::Tiling& tiling, const Selection& selection, Explanation& explanation);

}  // namespace polyfuse::explained
