#pragma once

#include "analysis/tiling.h"
#include "explore/explain/selection.h"
#include "polyfuse/explore/explain.h"

namespace polyfuse::explained {

Figures figures_of(const Evaluation& evaluation);

/// Evaluates single changes to the mapping, and gives the best to an explanation that has its refetches.
void suggest(const analysis::Tiling& tiling, const Selection& selection, Explanation& explanation);

}  // namespace polyfuse::explained
