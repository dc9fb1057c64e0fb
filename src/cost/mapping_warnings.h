#pragma once

#include "polyfuse/cost/evaluation.h"

namespace polyfuse::cost {

/// Warns of what is legal in a mapping, but seldom counted as its author meant.
void warn_of_mapping(const Spec& spec, Evaluation& evaluation);

}  // namespace polyfuse::cost
