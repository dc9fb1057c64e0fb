#pragma once

#include "explore/sweep/grid.h"
#include "frontend/point_reader.h"

// What must be known of a sweep's points before they are evaluated.

namespace polyfuse::sweep {

/// The memories of all points of a small sweep, or of a fixed sample of a large one, in the order of the
/// files. Throws InputError if the design is wrong whatever the values are.
std::vector<std::string> survey_memories(const frontend::VariedDesign& design, const Grid& grid);

/// Brings every file that any point includes into the design's store. Returns false if it is cancelled.
bool gather_files(const frontend::VariedDesign& design, const Grid& grid,
                  const std::function<bool()>& cancelled);

}  // namespace polyfuse::sweep
