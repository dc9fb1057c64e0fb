#include "poly/remainder.h"

#include <utility>

#include "poly/largest_total.h"

namespace polyfuse::poly {
namespace {

/// If each part is spread evenly from 0 on, the total there, which is then the largest.
std::optional<Count> even_total(std::span<const CountedRemainder> parts, Keys by) {
  Count total;
  for (const auto& [remainder, points] : parts) {
    const std::optional<Count> size = even_spread(remainder.whole.terms()[0], by);
    if (!size) return std::nullopt;
    for (const auto terms : {remainder.whole.terms().subspan(1), remainder.removed.terms()}) {
      const auto differs = [&](const Product& term) { return even_spread(term, by) != size; };
      if (std::any_of(terms.begin(), terms.end(), differs)) return std::nullopt;
    }
    total += points / *size;
  }
  return total;
}

}  // namespace

Remainder Remainder::keep(Keys keys) const {
  if (removed.is_empty() || (whole.terms()[0].scope() & ~keys) == 0)
    return {whole.keep(keys), removed.keep(keys)};
  if (whole.terms().size() > 1 || removed.terms().size() > 1) return {whole.subtract(removed).keep(keys), {}};
  // A point is gone only if, in each factor, all that project onto it were removed.
  Factors all;
  Factors gone;
  for (const auto& [mine, theirs] : whole.terms()[0].align(removed.terms()[0])) {
    const Factor& kept = all.emplace_back(mine.without(~keys));
    if ((mine.keys() & ~keys) == 0) {
      gone.push_back(theirs);
    } else if (mine.is_same(theirs)) {
      gone.push_back(kept);
    } else if (gone.emplace_back(kept.subtract(mine.subtract(theirs).without(~keys))).is_empty()) {
      return {whole.keep(keys), {}};
    }
  }
  const Keys scope = whole.terms()[0].scope() & keys;
  return {Relation(Product(std::move(all), scope)), Relation(Product(std::move(gone), scope))};
}

Count largest_total(std::span<const CountedRemainder> parts, Keys by) {
  if (const std::optional<Count> total = even_total(parts, by)) return *total;
  std::vector<Product> added;
  std::vector<Product> removed;
  for (const auto& [remainder, points] : parts) {
    added.insert(added.end(), remainder.whole.terms().begin(), remainder.whole.terms().end());
    removed.insert(removed.end(), remainder.removed.terms().begin(), remainder.removed.terms().end());
  }
  return largest_total(added, removed, by);
}

}  // namespace polyfuse::poly
