// From operations to the elements that they touch, and back.

#include <array>
#include <utility>

#include "poly/product.h"

namespace polyfuse::poly {
namespace {

const Factor& factor_of(const Factors& factors, int axis) {
  return *std::find_if(factors.begin(), factors.end(), [&](const Factor& f) { return has(f.axes(), axis); });
}

/// The values of a sum of variables that are each a line, or nothing if that takes isl.
std::optional<Factor> sum_of_lines(const Factors& factors, const IndexExpression& index, int rank,
                                   Keys keys) {
  if (!index.quotients.empty()) return std::nullopt;
  try {
    std::optional<Line> sum;
    for (const auto& term : index.terms) {
      const Factor& factor = factor_of(factors, term.variable);
      if (factor.line() == nullptr) return std::nullopt;
      // Before summing, while the line is still a partition and so easy to project.
      const Factor values = factor.without(~keys);
      if (values.line() == nullptr) return std::nullopt;
      if (index.terms.size() == 1 && term.coefficient == 1 && index.constant == 0)
        return values.on_axis(bit(rank));
      const Line scaled = values.line()->mapped(term.coefficient, sum ? 0 : index.constant);
      sum = sum ? sum->plus(scaled) : scaled;
    }
    return Factor(sum ? *std::move(sum) : Line::interval(index.constant, index.constant), bit(rank));
  } catch (const Declined&) {
    return std::nullopt;
  }
}

/// The variables of a projection such as [m, k], in which each rank has one of its own that is a line by
/// itself.
std::optional<Axes> lone_lines(const Factors& factors, const Projection& projection) {
  Axes lines = 0;
  for (const Factor& factor : factors) lines |= factor.line() != nullptr ? factor.axes() : 0;
  Axes used = 0;
  for (const IndexExpression& index : projection) {
    if (index.terms.size() != 1 || index.constant != 0 || !index.quotients.empty()) return std::nullopt;
    const auto [variable, coefficient] = index.terms[0];
    if (coefficient != 1 || !has(lines & ~used, variable)) return std::nullopt;
    used |= bit(variable);
  }
  return used;
}

Factor pull_back(const Factor& elements, const Projection& projection) {
  if (elements.axes() == 0) return elements;
  const IndexExpression& index = projection[lowest(elements.axes())];
  if (elements.line() != nullptr && index.quotients.empty()) {
    if (index.terms.empty()) {
      return elements.intersect(Factor(Line::interval(index.constant, index.constant), elements.axes()))
          .visits();
    }
    const auto [variable, sign] = index.terms[0];
    if (index.terms.size() == 1 && sign == 1 && index.constant == 0) return elements.on_axis(bit(variable));
    if (index.terms.size() == 1 && (sign == 1 || sign == -1)) {
      return {elements.line()->mapped(sign, -sign * index.constant), bit(variable)};
    }
  }
  return Factor(elements.region().preimage(projection), elements.is_partition());
}

}  // namespace

Product Product::image(const Projection& projection, Keys keys) const {
  if (empty_) return *this;
  const int ranks = static_cast<int>(projection.size());
  Product result = unit(scope_ & keys, factors_.size());
  Axes rest = before(ranks);
  const std::optional<Axes> lone = lone_lines(factors_, projection);
  for (int rank = 0; lone && rank < ranks; ++rank) {
    const Factor values = factor_of(factors_, projection[rank].terms[0].variable).without(~keys);
    if (values.line() == nullptr) break;
    result.add(values.on_axis(bit(rank)));
    rest &= ~bit(rank);
  }

  std::array<Axes, kMaxRanks> indexed_by;
  for (const int rank : Members(rest)) indexed_by[rank] = projection[rank].variables();
  Axes used = lone.value_or(0);
  while (rest != 0) {
    // The ranks and variables that factors and shared variables tie to the first rank left.
    const int seed = lowest(rest);
    Axes group = bit(seed);
    Axes variables = indexed_by[seed];
    for (Axes known = 0; known != variables;) {
      known = variables;
      for (const Factor& factor : factors_) {
        if ((factor.axes() & variables) != 0) variables |= factor.axes();
      }
      for (const int rank : Members(rest & ~group)) {
        if ((indexed_by[rank] & variables) == 0) continue;
        group |= bit(rank);
        variables |= indexed_by[rank];
      }
    }
    rest &= ~group;
    used |= variables;

    std::optional<Factor> elements;
    if (group == bit(seed)) elements = sum_of_lines(factors_, projection[seed], seed, keys);
    if (!elements) {
      Factor product;
      for (const Factor& factor : factors_) {
        if ((factor.axes() & variables) != 0) product = product.times(factor.without(~keys));
      }
      Axes recoverable = 0;
      for (const int rank : Members(group)) {
        if (projection[rank].terms.size() == 1 && projection[rank].quotients.empty())
          recoverable |= indexed_by[rank];
      }
      elements = Factor(product.region().without(0, ~kPlainAxes).image(projection, group),
                        product.is_partition() && (variables & kPlainAxes & ~recoverable) == 0);
    }
    result.add(*std::move(elements));
  }
  for (const Factor& factor : factors_) {
    if ((factor.axes() & used) == 0 && (factor.keys() & keys) != 0)
      result.add(factor.without(~keys).visits());
  }
  return result;
}

Product Product::preimage(const Projection& projection, const Product& operations) const {
  if (empty_) return *this;
  Product touching = unit(scope_, factors_.size());
  for (const Factor& factor : factors_) {
    Factor pulled = pull_back(factor, projection);
    // A variable may index several ranks.
    const auto overlaps = [axes = pulled.axes()](const Factor& other) { return (other.axes() & axes) != 0; };
    for (const Factor& earlier : touching.factors_) {
      if (overlaps(earlier)) pulled = pulled.intersect(earlier);
    }
    if (pulled.is_empty()) return {};
    std::erase_if(touching.factors_, overlaps);
    touching.add(std::move(pulled));
  }
  return operations.intersect(touching).uncut();
}

}  // namespace polyfuse::poly
