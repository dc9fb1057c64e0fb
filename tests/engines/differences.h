#pragma once

#include <string>

#include "polyfuse/analysis/counts.h"
#include "polyfuse/spec/spec.h"

namespace polyfuse::testing {

/// One line for each field in which two results for one design differ.
std::string differences(const Spec& spec, const Counts& actual, const Counts& expected);

}  // namespace polyfuse::testing
