#pragma once

#include "analysis/tree.h"
#include "polyfuse/analysis/constraint_check.h"
#include "polyfuse/analysis/plan.h"

namespace polyfuse::analysis {

/// `counts` must be those of the tree at these sizes.
ConstraintFindings check_constraints(const Tree& tree, const Sizes& sizes, const Counts& counts);

}  // namespace polyfuse::analysis
