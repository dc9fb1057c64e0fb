#pragma once

#include <vector>

#include "polyfuse/analysis/counts.h"
#include "simulate/holdings.h"

// A pipeline moves the same data as a sequence, so the tree runs alike. This is what it changes.

namespace polyfuse::simulator {

std::vector<PipelineCounts> count_pipelines(const Execution& execution);

/// Sets a holder's tiles in flight, and extends its lifetime over the pipelines that it meets.
void overlap_stages(const Tree& tree, const Holder& holder, HolderCounts& counts);

}  // namespace polyfuse::simulator
