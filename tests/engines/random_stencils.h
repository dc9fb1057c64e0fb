#pragma once

#include <vector>

#include "engines/dice.h"
#include "engines/random_workload.h"

namespace polyfuse::testing {

/// A chain of two to five small stencils on a line or an image, some of which halve or double it.
std::vector<RandomEinsum> random_stencils(Dice& dice);

}  // namespace polyfuse::testing
