#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "polyfuse/spec/range.h"
#include "polyfuse/spec/workload.h"

namespace polyfuse::verify {

/// An einsum's iteration space as rows: points that differ only in consecutive values of one variable.
/// Working on a row at a time spreads the cost of interpreting indices and arithmetic.
class Rows {
 public:
  static constexpr Index kMaxLength = 512;

  explicit Rows(const Einsum& einsum);

  /// The points of the bounding box, all of which a walk may have to look at.
  double box_points() const;
  /// The variable along the rows. If the einsum has none, points have a spare coordinate for it.
  int inner() const { return inner_; }
  /// How much an index grows per step along a row, if that is always the same.
  std::optional<Index> slope(const IndexExpression& index) const;

  /// Gives the first point and the length of each row.
  void for_each(const std::function<void(const std::vector<Index>&, Index)>& visit) const;

 private:
  double cost_per_point(const Einsum& einsum) const;

  const std::vector<Condition>& constraints_;
  std::vector<Range> ranges_;
  int inner_ = 0;
};

}  // namespace polyfuse::verify
