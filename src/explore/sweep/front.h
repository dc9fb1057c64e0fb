#pragma once

#include <map>

#include "explore/sweep/columns.h"

namespace polyfuse::sweep {

struct Objective {
  std::size_t column = 0;
  bool is_maximized = false;
};

/// The column that an item of `--pareto` names.
std::string_view objective_name(std::string_view item);

/// Reads the items of `--pareto`. Throws InputError.
std::vector<Objective> read_objectives(const std::vector<std::string>& items, const Columns& columns);

/// The points that fit, and that no other is as good as in every objective. Of equal ones it keeps the first
/// that it gets, so it stays small where a varied value makes no difference.
class Front {
 public:
  Front(const std::vector<Objective>& objectives, const Columns& columns)
      : objectives_(objectives), columns_(columns) {}

  void add(const SweepRow& row);
  /// Ascending.
  std::vector<std::uint64_t> points() const;

 private:
  using Scores = std::vector<long double>;

  const std::vector<Objective>& objectives_;
  const Columns& columns_;
  std::map<Scores, std::uint64_t> points_;
  Scores scores_;
};

}  // namespace polyfuse::sweep
