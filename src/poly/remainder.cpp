#include "poly/remainder.h"

#include <utility>

#include "poly/largest.h"

namespace polyfuse::poly {
namespace {

/// If a quick test shows the same number of points at each value of `by` in a box that starts at 0, and
/// none elsewhere, the size of that box.
std::optional<Count> even_spread(const Relation& relation, Keys by) {
  Count size = 1;
  for (const Factor& factor : relation.factors()) {
    for (const int key : Members(factor.keys() & by)) {
      const Line* line = factor.line();
      if (line == nullptr || line->blocks().size() != 1) return std::nullopt;
      const Slide& slide = line->blocks()[0].slides[place_of(factor.keys(), key)];
      if (slide.first != 0) return std::nullopt;
      size *= slide.count;
    }
  }
  return size;
}

/// If each part is spread evenly from 0 on, the total there, which is then the largest.
std::optional<Count> even_total(std::span<const CountedRemainder> parts, Keys by) {
  Count total;
  for (const auto& [remainder, points] : parts) {
    const std::optional<Count> size = even_spread(remainder.whole, by);
    if (!size || (!remainder.removed.is_empty() && even_spread(remainder.removed, by) != size))
      return std::nullopt;
    total += points / *size;
  }
  return total;
}

bool varies_by_lines(const Relation& relation, Keys by) {
  return std::all_of(relation.factors().begin(), relation.factors().end(), [&](const Factor& factor) {
    return factor.line() != nullptr || (factor.keys() & by) == 0;
  });
}

Tally tally_of(const Relation& relation, Keys by) {
  Tally product(0);
  Count scale = relation.is_empty() ? 0 : 1;
  for (const Factor& factor : relation.factors()) {
    if ((factor.keys() & by) == 0) scale *= factor.count();
  }
  product.add({}, scale);
  for (const Factor& factor : relation.factors()) {
    if ((factor.keys() & by) != 0) product = product.times(factor.line()->tally(by));
  }
  return product;
}

CountTerm term_of(const Relation& relation, Keys by, bool negative) {
  Count weight = 1;
  Factor varying;
  for (const Factor& factor : relation.factors()) {
    if ((factor.keys() & by) == 0) {
      weight *= factor.count();
    } else {
      varying = varying.times(factor);
    }
  }
  return {varying.with_zeros(by & ~varying.keys()).region().led_by(by), weight, negative};
}

}  // namespace

Remainder Remainder::keep(Keys keys) const {
  if (removed.is_empty() || (whole.scope() & ~keys) == 0) return {whole.keep(keys), removed.keep(keys)};
  // A point is gone only if, in each factor, all that project onto it were removed.
  std::vector<Factor> all;
  std::vector<Factor> gone;
  for (const auto& [mine, theirs] : whole.align(removed)) {
    const Factor& kept = all.emplace_back(mine.without(~keys));
    if ((mine.keys() & ~keys) == 0) {
      gone.push_back(theirs);
    } else if (mine.is_same(theirs)) {
      gone.push_back(kept);
    } else if (gone.emplace_back(kept.subtract(mine.subtract(theirs).without(~keys))).is_empty()) {
      return {whole.keep(keys), {}};
    }
  }
  const Keys scope = whole.scope() & keys;
  return {Relation(std::move(all), scope), Relation(std::move(gone), scope)};
}

Count largest_total(std::span<const CountedRemainder> parts, Keys by) {
  if (const std::optional<Count> total = even_total(parts, by)) return *total;
  if (parts.size() == 1 && parts[0].remainder.removed.is_empty()) return parts[0].remainder.whole.largest(by);

  const auto is_lines = [&](const CountedRemainder& part) {
    return varies_by_lines(part.remainder.whole, by) && varies_by_lines(part.remainder.removed, by);
  };
  if (std::all_of(parts.begin(), parts.end(), is_lines)) {
    Tally tally(by);
    for (const CountedRemainder& part : parts) {
      tally.add(tally_of(part.remainder.whole, by));
      tally.subtract(tally_of(part.remainder.removed, by));
    }
    return tally.largest();
  }
  std::vector<CountTerm> terms;
  for (const CountedRemainder& part : parts) {
    terms.push_back(term_of(part.remainder.whole, by, false));
    if (!part.remainder.removed.is_empty()) terms.push_back(term_of(part.remainder.removed, by, true));
  }
  return largest_sum(terms, size_of(by));
}

}  // namespace polyfuse::poly
