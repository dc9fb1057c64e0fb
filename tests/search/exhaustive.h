#pragma once

#include <set>
#include <utility>

#include "polyfuse/spec/spec.h"

namespace polyfuse::testing {

/// The energy and latency of every valid mapping of a tiny chain of einsums. It shares nothing with the
/// search, prunes nothing, and asks `evaluate` for every figure. Component 0 is the outermost memory, and
/// intermediates may have their home in component 1.
std::set<std::pair<double, double>> enumerate_costs(const Spec& spec, int fused_loops);

}  // namespace polyfuse::testing
