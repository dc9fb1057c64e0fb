#pragma once

#include <vector>

#include "explore/search/nest.h"

namespace polyfuse::mapper {

/// Equal for nests that have the same mappings at the same costs.
std::vector<double> signature_of(const Nest& nest);

}  // namespace polyfuse::mapper
