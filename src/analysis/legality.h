#pragma once

#include "analysis/tiling.h"

namespace polyfuse::analysis {

/// Throws InputError unless every element is complete, and in the right instance of its home, when it is
/// read, and every result is kept. Returns the tensors of which a consumer reads padding.
std::vector<int> check_dataflow(const Tiling& tiling);

}  // namespace polyfuse::analysis
