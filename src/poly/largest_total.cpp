#include "poly/largest_total.h"

#include "poly/largest.h"

namespace polyfuse::poly {
namespace {

bool varies_by_lines(const Product& product, Keys by) {
  return std::all_of(product.factors().begin(), product.factors().end(), [&](const Factor& factor) {
    return factor.line() != nullptr || (factor.keys() & by) == 0;
  });
}

Tally tally_of(const Product& product, Keys by) {
  Tally tally(0);
  Count scale = 1;
  for (const Factor& factor : product.factors()) {
    if ((factor.keys() & by) == 0) scale *= factor.count();
  }
  tally.add({}, scale);
  for (const Factor& factor : product.factors()) {
    if ((factor.keys() & by) != 0) tally = tally.times(factor.line()->tally(by));
  }
  return tally;
}

CountTerm term_of(const Product& product, Keys by, bool negative) {
  Count weight = 1;
  Factor varying;
  for (const Factor& factor : product.factors()) {
    if ((factor.keys() & by) == 0) {
      weight *= factor.count();
    } else {
      varying = varying.times(factor);
    }
  }
  return {varying.with_zeros(by & ~varying.keys()).region().led_by(by), weight, negative};
}

}  // namespace

std::optional<Count> even_spread(const Product& product, Keys by) {
  Count size = 1;
  for (const Factor& factor : product.factors()) {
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

Count largest_total(std::span<const Product> added, std::span<const Product> removed, Keys by) {
  if (added.size() == 1 && removed.empty()) return added[0].largest(by);
  const auto is_lines = [&](const Product& product) { return varies_by_lines(product, by); };
  if (std::all_of(added.begin(), added.end(), is_lines) &&
      std::all_of(removed.begin(), removed.end(), is_lines)) {
    Tally tally(by);
    for (const Product& product : added) tally.add(tally_of(product, by));
    for (const Product& product : removed) tally.subtract(tally_of(product, by));
    return tally.largest();
  }
  Keys present = 0;
  for (const std::span<const Product> products : {added, removed}) {
    for (const Product& product : products) {
      for (const Factor& factor : product.factors()) present |= factor.keys();
    }
  }
  std::vector<CountTerm> terms;
  for (const Product& product : added) terms.push_back(term_of(product, by & present, false));
  for (const Product& product : removed) terms.push_back(term_of(product, by & present, true));
  return largest_sum(terms, size_of(by & present));
}

}  // namespace polyfuse::poly
