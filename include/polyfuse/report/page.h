#pragma once

#include <optional>
#include <string>

#include "polyfuse/cost/evaluation.h"
#include "polyfuse/explore/sweep_outline.h"

// Reports for a browser. Each is one HTML document that loads nothing else.

namespace polyfuse {

/// The evaluation must be that of the spec.
std::string evaluation_page(const Spec& spec, const Evaluation& evaluation);

std::string sweep_page(const Sweep& sweep, const SweepOutline& outline);

/// Runs the points of `how` for their page alone. It is empty if it is cancelled.
std::optional<std::string> sweep_page(const Sweep& sweep, const SweepRun& how = {});

}  // namespace polyfuse
