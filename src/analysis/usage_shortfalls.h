#pragma once

#include <string>
#include <vector>

#include "polyfuse/analysis/plan.h"

namespace polyfuse::analysis {

/// Warnings of the fanouts that are used less than their `min_usage` asks. There is one for each dimension,
/// since an array that is too wide for one einsum often is for many.
std::vector<std::string> usage_shortfalls(const Spec& spec, const Architecture& architecture,
                                          const Counts& counts);

}  // namespace polyfuse::analysis
