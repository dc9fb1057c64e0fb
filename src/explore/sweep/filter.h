#pragma once

#include <map>

#include "explore/sweep/columns.h"
#include "frontend/expression.h"

namespace polyfuse::sweep {

/// The condition of `--where`. Of `A and B and ...`, the leading parts that need no result are tested first,
/// so a point that fails them is never evaluated.
class Filter {
 public:
  /// It keeps every row.
  Filter() = default;
  /// The columns must outlive it. Throws InputError.
  Filter(const std::string& text, const Columns& columns, const std::vector<Setting>& settings);

  // A part that reads an empty cell is false. Both throw InputError if the condition is wrong for the row.
  bool admits_values(const SweepRow& row) const { return holds(early_, row); }
  bool admits_results(const SweepRow& row) const { return holds(late_, row); }

 private:
  class RowScope;

  void add_parts(frontend::Expression condition);
  bool resolve(frontend::Expression& expression, std::vector<std::string>& locals);
  bool holds(const std::vector<frontend::Expression>& parts, const SweepRow& row) const;

  const Columns* columns_ = nullptr;
  std::map<std::string, std::string, std::less<>> settings_;
  std::vector<frontend::Expression> early_;
  std::vector<frontend::Expression> late_;
};

}  // namespace polyfuse::sweep
