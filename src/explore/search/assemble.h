#pragma once

#include "explore/search/join.h"

namespace polyfuse::mapper {

/// The tree of what was chosen, with every unit loop written out. It has no locations.
Mapping assemble(const Problem& problem, const Joined& joined);

}  // namespace polyfuse::mapper
