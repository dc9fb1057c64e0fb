#pragma once

#include <map>

#include "explore/sweep/columns.h"

namespace polyfuse::sweep {

/// The column that an item of `--pareto` names.
std::string_view objective_name(std::string_view item);

/// Reads the items of `--pareto`. Throws InputError.
std::vector<SweepObjective> read_objectives(const std::vector<std::string>& items, const Columns& columns);

/// The points that fit, and that no other is as good as in every objective. Of equal ones it keeps the lowest
/// number, so it stays small where a varied value makes no difference.
class Front {
 public:
  using CellReader = std::function<SweepCell(const SweepRow&, std::size_t column)>;

  Front(std::vector<SweepObjective> objectives, CellReader cell)
      : objectives_(std::move(objectives)), cell_(std::move(cell)) {}

  void add(const SweepRow& row);
  /// Ascending.
  std::vector<std::uint64_t> points() const;
  /// By the first objective, and then by the next.
  std::vector<std::uint64_t> best_first() const;

 private:
  using Scores = std::vector<long double>;

  std::vector<SweepObjective> objectives_;
  CellReader cell_;
  std::map<Scores, std::uint64_t> points_;
  Scores scores_;
};

}  // namespace polyfuse::sweep
