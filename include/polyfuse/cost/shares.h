#pragma once

#include <functional>
#include <vector>

#include "polyfuse/cost/evaluation.h"

namespace polyfuse {

/// For each of Counts::einsums in turn, gives `take` what one instance of a Memory holds, largest first.
void for_each_occupancy(const Spec& spec, const Counts& counts, int component,
                        const std::function<void(const std::vector<MemoryUse::Share>&)>& take);

}  // namespace polyfuse
