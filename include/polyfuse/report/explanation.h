#pragma once

#include <string>

#include "polyfuse/explore/explain.h"

namespace polyfuse {

/// Without a filter the story of the whole mapping, and with one the arithmetic of what it selects.
std::string explanation_text(const Spec& spec, const Explanation& explanation);

/// As schema/explain.schema.json describes it.
std::string explanation_json(const Spec& spec, const Explanation& explanation);

}  // namespace polyfuse
