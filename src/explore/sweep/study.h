#pragma once

#include "explore/sweep/filter.h"
#include "explore/sweep/front.h"
#include "frontend/point_reader.h"

namespace polyfuse::sweep {

/// A request whose files are read.
struct Inputs {
  frontend::VariedDesign design;  ///< Without the varied names.
  ChosenPoints chosen;
  std::vector<SweepAxis> axes;
  std::string where;
  std::vector<std::string> pareto;
};

/// All that the runs of a sweep share.
struct Study {
  /// Surveys the design for its memories, unless they are given. Throws InputError.
  Study(Inputs inputs, std::optional<std::vector<std::string>> memories);
  Study(const Study&) = delete;
  Study& operator=(const Study&) = delete;

  frontend::VariedDesign design;
  std::vector<SweepAxis> axes;
  std::string where;
  std::vector<std::string> pareto;

  Grid grid;
  std::string warning;  ///< Of the survey.
  Columns columns;
  Filter filter;
  std::vector<SweepObjective> objectives;
};

}  // namespace polyfuse::sweep
