// Unions, intersections and differences of products.

#include <utility>

#include "poly/relation.h"

namespace polyfuse::poly {
namespace {

struct Group {
  Keys keys = 0;
  Axes axes = 0;

  bool meets(const Factor& factor) const {
    return (factor.keys() & keys) != 0 || (factor.axes() & axes) != 0;
  }
  /// Whether that made it larger.
  bool absorb(const std::vector<Factor>& factors) {
    const Group before = *this;
    for (const Factor& factor : factors) {
      if (!meets(factor)) continue;
      keys |= factor.keys();
      axes |= factor.axes();
    }
    return keys != before.keys || axes != before.axes;
  }
  Factor part_of(const Relation& relation) const {
    Factor product;
    for (const Factor& factor : relation.factors()) {
      if (meets(factor)) product = product.times(factor);
    }
    return product.with_zeros(keys & relation.scope() & ~product.keys());
  }
};

}  // namespace

std::vector<Relation::Pair> Relation::align(const Relation& other) const {
  std::vector<Pair> pairs;
  pairs.reserve(std::max(factors_.size(), other.factors_.size()));
  Group done;
  for (const Relation* side : {this, &other}) {
    for (const Factor& seed : side->factors_) {
      if (done.meets(seed)) continue;
      Group group{seed.keys(), seed.axes()};
      for (bool grew = true; grew;) {
        grew = group.absorb(other.factors_);
        grew = group.absorb(factors_) || grew;
      }
      pairs.push_back({group.part_of(*this), group.part_of(other)});
      done = {done.keys | group.keys, done.axes | group.axes};
    }
  }
  return pairs;
}

Relation Relation::intersect(const Relation& other) const {
  if (empty_ || other.empty_) return {};
  const std::vector<Pair> pairs = align(other);
  Relation result = unit(scope_ | other.scope_, pairs.size());
  for (const auto& [mine, theirs] : pairs) {
    Factor common = mine.intersect(theirs);
    if (!common.is_same(mine) && common.is_empty()) return {};
    result.add(std::move(common));
  }
  return result;
}

bool Relation::is_subset(const Relation& other) const {
  if (empty_ || other.empty_) return empty_;
  const std::vector<Pair> pairs = align(other);
  return std::all_of(pairs.begin(), pairs.end(), [](const Pair& p) { return p.mine.is_subset(p.theirs); });
}

Relation Relation::unite(const Relation& other) const {
  if (empty_ || other.empty_) return empty_ ? other : *this;
  Relation result = unit(scope_, factors_.size());
  std::vector<Pair> unequal;
  bool all_in_mine = true;
  bool all_in_theirs = true;
  for (Pair& pair : align(other)) {
    const bool in_mine = pair.theirs.is_subset(pair.mine);
    const bool in_theirs = pair.mine.is_subset(pair.theirs);
    all_in_mine = all_in_mine && in_mine;
    all_in_theirs = all_in_theirs && in_theirs;
    if (in_mine && in_theirs) {
      result.add(std::move(pair.mine));
    } else {
      unequal.push_back(std::move(pair));
    }
  }
  if (all_in_mine || all_in_theirs) return all_in_mine ? *this : other;
  Pair merged;
  for (const Pair& pair : unequal) merged = {merged.mine.times(pair.mine), merged.theirs.times(pair.theirs)};
  result.add(merged.mine.unite(merged.theirs));
  return result;
}

Relation Relation::subtract(const Relation& other) const {
  if (empty_ || other.empty_) return *this;
  Relation result = unit(scope_, factors_.size());
  std::vector<Pair> uncovered;
  for (Pair& pair : align(other)) {
    if (pair.mine.is_subset(pair.theirs)) {
      result.add(std::move(pair.mine));
    } else if (pair.mine.intersect(pair.theirs).is_empty()) {
      return *this;
    } else {
      uncovered.push_back(std::move(pair));
    }
  }
  if (uncovered.empty()) return {};
  Pair merged;
  for (const Pair& pair : uncovered)
    merged = {merged.mine.times(pair.mine), merged.theirs.times(pair.theirs)};
  result.add(merged.mine.subtract(merged.theirs));
  return result;
}

}  // namespace polyfuse::poly
