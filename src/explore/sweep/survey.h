#pragma once

#include "explore/sweep/filter.h"
#include "frontend/point_reader.h"

// A sweep's columns name its memories, so these must be known before any point is evaluated.

namespace polyfuse::sweep {

struct Survey {
  std::vector<std::string> memories;  ///< In the order of the files.
  /// Empty, unless no point of a sample could be read. Then the memories may be any.
  std::string warning;
};

/// Reads all points of a small sweep, or a fixed sample of a large one and of those of its points whose
/// values the filter admits. Throws InputError only if it has shown that no point can be a valid row.
Survey survey_design(const frontend::VariedDesign& design, const Grid& grid, const Filter& filter);

}  // namespace polyfuse::sweep
