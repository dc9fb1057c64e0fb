#pragma once

#include <functional>

#include "explore/sweep/grid.h"
#include "frontend/point_reader.h"

namespace polyfuse::sweep {

/// Brings every file that any point includes into the design's store. Returns false if it is cancelled.
bool gather_files(const frontend::VariedDesign& design, const Grid& grid,
                  const std::function<bool()>& cancelled);

}  // namespace polyfuse::sweep
