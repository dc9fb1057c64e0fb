// Building and measuring relations.

#include "poly/relation.h"

#include <utility>

namespace polyfuse::poly {

Relation::Relation(std::vector<Factor> factors, Keys scope)
    : factors_(std::move(factors)), scope_(scope), empty_(false) {
  std::erase_if(factors_, [](const Factor& factor) { return factor.is_unit(); });
  for (const Factor& factor : factors_) scope_ |= factor.keys();
}

Relation Relation::unit(Keys scope, std::size_t room) {
  Relation relation;
  relation.scope_ = scope;
  relation.empty_ = false;
  relation.factors_.reserve(room);
  return relation;
}

void Relation::add(Factor factor) {
  if (!factor.is_unit()) factors_.push_back(std::move(factor));
}

Factor Relation::extract(Keys keys) {
  Factor product;
  for (const Factor& factor : factors_) {
    if ((factor.keys() & keys) != 0) product = product.times(factor);
  }
  std::erase_if(factors_, [&](const Factor& factor) { return (factor.keys() & keys) != 0; });
  return product;
}

Count Relation::count() const {
  Count points = empty_ ? 0 : 1;
  for (const Factor& factor : factors_) points *= factor.count();
  return points;
}

Count Relation::largest(Keys by) const {
  Count points = empty_ ? 0 : 1;
  for (const Factor& factor : factors_) points *= factor.largest(by);
  return points;
}

Index Relation::greatest(std::span<const KeyTerm> terms) const {
  Keys keys = 0;
  for (const KeyTerm& term : terms) keys |= bit(term.key);
  Index sum = 0;
  for (const Factor& factor : factors_) {
    if ((factor.keys() & keys) != 0) sum = checked_add(sum, factor.greatest(terms));
  }
  return sum;
}

std::string Relation::str(const Names& names) const {
  Factor product;
  for (const Factor& factor : uncut().factors_) product = product.times(factor);
  const Region whole = product.with_zeros(scope_ & ~product.keys()).region();
  return (empty_ ? whole.subtract(whole).widened(0, before(static_cast<int>(names.axes.size()))) : whole)
      .str(names);
}

void Relation::cut(int variable, int key, Index size, Index initial) {
  scope_ |= bit(key);
  for (Factor& factor : factors_) {
    if (has(factor.axes(), variable)) factor = factor.cut(variable, key, size, initial);
  }
}

Relation Relation::uncut() const {
  if (empty_) return *this;
  Relation result = unit(scope_, factors_.size());
  for (const Factor& factor : factors_) {
    if (const Line* line = factor.line()) {
      result.add(factor.without(line->zero_keys()));
    } else {
      result.add(Factor(factor.region().without(0, ~kPlainAxes), factor.is_partition()));
    }
  }
  return result;
}

Relation Relation::with_key(int key, std::span<const KeyTerm> terms, Keys dropped) const {
  Keys sources = 0;
  for (const KeyTerm& term : terms) sources |= bit(term.key);
  dropped &= sources;
  Relation result = *this;
  result.scope_ = (scope_ & ~dropped) | bit(key);
  const Factor factor = result.extract(sources);
  sources &= factor.keys();
  if (sources == 0) return result;
  const auto is_copy = [&](const KeyTerm& term) { return bit(term.key) == sources && term.weight == 1; };
  if (factor.line() != nullptr && (sources & ~dropped) == 0 &&
      std::any_of(terms.begin(), terms.end(), is_copy)) {
    result.add(Factor(factor.line()->renamed(lowest(sources), key), factor.axes()));
  } else {
    result.add(Factor(factor.region().with_key(key, terms).without(dropped, 0)));
  }
  return result;
}

Relation Relation::keep(Keys keys) const {
  if (empty_) return *this;
  Relation result = unit(scope_ & keys, factors_.size());
  for (const Factor& factor : factors_) {
    if (factor.axes() != 0 || (factor.keys() & keys) != 0) result.add(factor.without(~keys));
  }
  return result;
}

Relation Relation::visits(Keys keys) const {
  return image({}, keys);
}

}  // namespace polyfuse::poly
