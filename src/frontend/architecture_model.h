#pragma once

#include <vector>

#include "frontend/architecture_reader.h"
#include "frontend/sets.h"

namespace polyfuse::frontend {

/// Evaluates the architecture for each einsum. `variables` is the architecture's own map of them.
/// Throws InputError.
std::vector<ArchitectureModel> evaluate_architecture(const Blueprint& blueprint, const Node& variables,
                                                     const SetTable& sets, const Context& context);

}  // namespace polyfuse::frontend
