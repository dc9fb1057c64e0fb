#pragma once

#include <map>
#include <string>

#include "polyfuse/analysis/counts.h"
#include "polyfuse/spec/spec.h"

namespace polyfuse::testing {

/// Every feature that random designs are meant to cover, and whether an accepted design has it.
/// They are read off the loaded design and its counts, not taken from the generator's word.
std::map<std::string, bool> features_of(const Spec& spec, const Counts& counts);

}  // namespace polyfuse::testing
