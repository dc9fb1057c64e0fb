#include "verify/rows.h"

#include <algorithm>

#include "polyfuse/analysis/workload_size.h"
#include "polyfuse/spec/interrupt.h"

namespace polyfuse::verify {
namespace {

double extent(const Range& range) {
  return static_cast<double>(range.last) - static_cast<double>(range.first) + 1;
}

/// Steps through the box as an odometer does, leaving one variable out. False after the last point.
bool advance(std::vector<Index>& point, const std::vector<Range>& box, int left_out) {
  for (int variable = static_cast<int>(point.size()) - 1; variable >= 0; --variable) {
    if (variable == left_out) continue;
    if (++point[variable] <= box[variable].last) return true;
    point[variable] = box[variable].first;
  }
  return false;
}

}  // namespace

Rows::Rows(const Einsum& einsum) : constraints_(einsum.constraints), ranges_(variable_ranges(einsum)) {
  if (ranges_.empty()) ranges_.push_back({0, 0});
  std::vector<double> costs;
  for (inner_ = 0; inner_ < std::ssize(ranges_); ++inner_) costs.push_back(cost_per_point(einsum));
  inner_ = static_cast<int>(std::ranges::min_element(costs) - costs.begin());
}

/// Roughly in nanoseconds. Rows should be long, and contiguous in the tensors.
double Rows::cost_per_point(const Einsum& einsum) const {
  double cost = 200 / std::min<double>(extent(ranges_[inner_]), kMaxLength);
  for (const Operand& operand : einsum.operands) {
    for (const Projection& projection : operand.projections) {
      for (const IndexExpression& index : projection) {
        const std::optional<Index> step = slope(index);
        cost += !step ? 20 : *step != 0 && &index != &projection.back() ? 2 : 0;
      }
    }
  }
  return cost;
}

double Rows::box_points() const {
  double points = 1;
  for (const Range& range : ranges_) points *= extent(range);
  return points;
}

std::optional<Index> Rows::slope(const IndexExpression& index) const {
  for (const Quotient& quotient : index.quotients) {
    if ((quotient.numerator.variables() >> inner_) % 2 != 0) return std::nullopt;
  }
  const auto term = std::ranges::find(index.terms, inner_, &IndexExpression::Term::variable);
  return term == index.terms.end() ? 0 : term->coefficient;
}

void Rows::for_each(const std::function<void(const std::vector<Index>&, Index)>& visit) const {
  // A half-space that holds at both ends of a row holds in between, so most rows need no look at each point.
  const bool is_convex = std::ranges::all_of(constraints_, [&](const Condition& condition) {
    return (condition.variables() >> inner_) % 2 == 0 ||
           (condition.kind == Condition::Kind::NonNegative && slope(condition.expression));
  });
  std::vector<Index> point;
  point.reserve(ranges_.size());
  for (const Range& range : ranges_) point.push_back(range.first);
  const auto holds_at = [&](Index value) {
    point[inner_] = value;
    return std::ranges::all_of(constraints_,
                               [&](const Condition& condition) { return condition.holds_at(point); });
  };

  const Range along = ranges_[inner_];
  do {
    throw_if_interrupted();
    for (Index first = along.first; first <= along.last; ++first) {
      if (!holds_at(first)) continue;
      const Index farthest = std::min(along.last, first + kMaxLength - 1);
      Index last = is_convex && holds_at(farthest) ? farthest : first;
      while (last < farthest && holds_at(last + 1)) ++last;
      point[inner_] = first;
      visit(point, last - first + 1);
      first = last;
    }
  } while (advance(point, ranges_, inner_));
}

}  // namespace polyfuse::verify
