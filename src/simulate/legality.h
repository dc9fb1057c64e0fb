#pragma once

#include <vector>

#include "simulate/holdings.h"

namespace polyfuse::simulator {

/// Throws InputError if a home loses a partial sum or a result, or lacks what a consumer reads from it.
void check_homes(const Execution& execution);

/// The intermediates of which a step reads an element that no operation writes, ascending.
std::vector<int> padded_tensors(const Execution& execution);

}  // namespace polyfuse::simulator
