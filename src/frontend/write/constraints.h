#pragma once

#include "frontend/write/syntax.h"
#include "polyfuse/spec/spec.h"

namespace polyfuse::frontend::write {

/// By component, `enabled` and `tensors`, where they ask for anything but the default.
std::vector<Entries> component_constraints(const Architecture& architecture, const Workload& workload);
/// `reuse`, `loop_bounds` and `min_usage`, likewise.
Entries dimension_constraints(const Architecture& architecture, const Workload& workload, int dimension);

}  // namespace polyfuse::frontend::write
