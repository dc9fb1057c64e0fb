#pragma once

#include <string>
#include <vector>

#include "polyfuse/analysis/counts.h"
#include "polyfuse/spec/spec.h"

namespace polyfuse {

/// Each message starts with the `file:line` of the constraint, and says how the mapping falls short of it.
struct ConstraintFindings {
  std::vector<std::string> violations;
  std::vector<std::string> shortfalls;  ///< Of `min_usage`, which is soft.
};

/// Checks the spec's mapping, at the sizes that the spec gives, against its architecture's mapper
/// constraints. `counts` must be that mapping's. `evaluate` calls this; `price` does not.
ConstraintFindings check_constraints(const Spec& spec, const Counts& counts);

}  // namespace polyfuse
