#pragma once

#include "report/json_values.h"

namespace polyfuse::report {

/// What tiles.js draws.
Json tiles_data(const Spec& spec);

}  // namespace polyfuse::report
