#pragma once

#include "polyfuse/cost/evaluation.h"

namespace polyfuse::cost {

/// How a Memory or a Toll treats a tensor in an einsum that uses it.
const OperandModel& operand_model(const Einsum& einsum, const ComponentModel& component, int tensor);

/// By action, the bits that all instances of a Memory move in all einsums.
std::array<Count, 2> bits_moved(const Spec& spec, const Counts& counts, int component);

/// The actions that move `values` values: values x ratio x scale.
ActionCount to_actions(Count values, const ActionRatio& ratio, double scale);

}  // namespace polyfuse::cost
