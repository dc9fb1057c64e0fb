// Building and measuring products.

#include "poly/product.h"

#include <utility>

namespace polyfuse::poly {

Product::Product(Factors factors, Keys scope) : factors_(std::move(factors)), scope_(scope), empty_(false) {
  std::erase_if(factors_, [](const Factor& factor) { return factor.is_unit(); });
  for (const Factor& factor : factors_) scope_ |= factor.keys();
}

Product Product::unit(Keys scope, std::size_t room) {
  Product product;
  product.scope_ = scope;
  product.empty_ = false;
  product.factors_.reserve(room);
  return product;
}

Factor Product::extract(Keys keys) {
  Factor product;
  for (const Factor& factor : factors_) {
    if ((factor.keys() & keys) != 0) product = product.times(factor);
  }
  std::erase_if(factors_, [&](const Factor& factor) { return (factor.keys() & keys) != 0; });
  return product;
}

bool Product::uses_isl() const {
  return std::any_of(factors_.begin(), factors_.end(),
                     [](const Factor& factor) { return factor.line() == nullptr; });
}

bool Product::is_partition_by(Keys keys) const {
  return std::all_of(factors_.begin(), factors_.end(), [&](const Factor& factor) {
    return (factor.keys() & keys) == 0 || factor.is_partition();
  });
}

Count Product::count() const {
  Count points = empty_ ? 0 : 1;
  for (const Factor& factor : factors_) points *= factor.count();
  return points;
}

Count Product::largest(Keys by) const {
  Count points = empty_ ? 0 : 1;
  for (const Factor& factor : factors_) points *= factor.largest(by);
  return points;
}

Index Product::greatest(std::span<const KeyTerm> terms) const {
  Keys keys = 0;
  for (const KeyTerm& term : terms) keys |= bit(term.key);
  Index sum = 0;
  for (const Factor& factor : factors_) {
    if ((factor.keys() & keys) != 0) sum = checked_add(sum, factor.greatest(terms));
  }
  return sum;
}

std::string Product::str(const Names& names) const {
  Factor product;
  for (const Factor& factor : factors_) product = product.times(factor);
  const Region whole = product.with_zeros(scope_ & ~product.keys()).region();
  return (empty_ ? whole.subtract(whole).widened(0, before(static_cast<int>(names.axes.size()))) : whole)
      .str(names);
}

void Product::cut(int variable, int key, Index size, Index initial) {
  scope_ |= bit(key);
  for (Factor& factor : factors_) {
    if (has(factor.axes(), variable)) factor = factor.cut(variable, key, size, initial);
  }
}

Product Product::uncut() const {
  if (empty_) return *this;
  Product result = unit(scope_, factors_.size());
  for (const Factor& factor : factors_) {
    if (const Line* line = factor.line()) {
      result.add(factor.without(line->zero_keys()));
    } else {
      result.add(Factor(factor.region().without(0, ~kPlainAxes), factor.is_partition()));
    }
  }
  return result;
}

Product Product::with_key(int key, std::span<const KeyTerm> terms, Keys dropped) const {
  Keys sources = 0;
  for (const KeyTerm& term : terms) sources |= bit(term.key);
  dropped &= sources;
  Product result = *this;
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

Product Product::keep(Keys keys) const {
  if (empty_) return *this;
  Product result = unit(scope_ & keys, factors_.size());
  for (const Factor& factor : factors_) {
    if (factor.axes() != 0 || (factor.keys() & keys) != 0) result.add(factor.without(~keys));
  }
  return result;
}

}  // namespace polyfuse::poly
