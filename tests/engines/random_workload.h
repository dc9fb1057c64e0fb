#pragma once

#include <string>
#include <vector>

#include "engines/dice.h"

namespace polyfuse::testing {

/// What a mapping has to know about a generated einsum. It has the name of its output.
struct RandomEinsum {
  std::string output;
  std::vector<std::string> inputs;
  std::vector<std::string> variables;  ///< The first one indexes the first rank of the first input.
  std::string yaml;
};

/// One to four einsums of a few hundred operations at most, producers ahead of their consumers.
std::vector<RandomEinsum> random_workload(Dice& dice);

}  // namespace polyfuse::testing
