#pragma once

#include "simulate/spaces.h"
#include "simulate/trace.h"
#include "simulate/tree.h"

namespace polyfuse::simulator {

/// Finds who runs which operation, when and where. Throws InputError if a loop leaves operations
/// unscheduled, or past a limit.
Trace run_tree(const Tree& tree, const Spaces& spaces);

}  // namespace polyfuse::simulator
