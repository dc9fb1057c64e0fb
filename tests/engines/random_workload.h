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

/// "T[TR0: p, TR1: q]": every tensor has its own names for its ranks.
std::string access(const std::string& tensor, const std::vector<std::string>& indices);
std::string rank_name(const std::string& tensor, std::size_t rank);

/// One to four einsums of a few hundred operations at most, producers ahead of their consumers.
std::vector<RandomEinsum> random_workload(Dice& dice);

}  // namespace polyfuse::testing
