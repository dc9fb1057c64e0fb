#pragma once

#include <optional>
#include <vector>

#include "poly/factor.h"

namespace polyfuse::poly {

/// A relation from loop iterations to points, such as an einsum's operations or a tensor's elements.
///
/// It is a product of factors that share no key and no axis. Factors merge only where a result is no
/// product, so each group of variables is handled alone and only groups that need isl reach it.
/// A key of the scope that is in no factor is 0: a loop of one iteration costs nothing.
class Relation {
 public:
  /// The empty relation.
  Relation() = default;
  /// The product of factors, none of them empty. Its scope is their keys and `scope`.
  explicit Relation(std::vector<Factor> factors, Keys scope = 0);

  bool is_empty() const { return empty_; }
  /// Whether any factor is a Region.
  bool uses_isl() const {
    return std::any_of(factors_.begin(), factors_.end(), [](const Factor& f) { return f.line() == nullptr; });
  }
  Keys scope() const { return scope_; }
  const std::vector<Factor>& factors() const { return factors_; }

  Count count() const;
  /// The most points at one value of `by`.
  Count largest(Keys by) const;
  /// The greatest value of a linear function of the keys; 0 if empty.
  Index greatest(std::span<const KeyTerm> terms) const;
  /// In isl's notation, with every key of the scope.
  std::string str(const Names& names) const;

  /// Numbers the runs of a variable with a new key. Origins are those of the enclosing cut or, without
  /// one, the least values.
  void cut(int variable, int key, Index size, Index initial);
  /// The same points with their origins forgotten.
  Relation uncut() const;
  /// With a new key that is a linear function of others, and without those of them in `dropped`.
  Relation with_key(int key, std::span<const KeyTerm> terms, Keys dropped) const;
  /// The union over the values of all other keys.
  Relation keep(Keys keys) const;
  /// The values of `keys` at which it is not empty.
  Relation visits(Keys keys) const;
  /// keys -> operations becomes `keys` -> elements.
  Relation image(const Projection& projection, Keys keys) const;
  /// keys -> elements becomes keys -> those of `operations` that touch them.
  Relation preimage(const Projection& projection, const Relation& operations) const;

  /// A key outside one side's scope, or an axis that it lacks, is free there.
  Relation intersect(const Relation& other) const;
  /// These take a relation with the same scope and axes.
  Relation unite(const Relation& other) const;
  Relation subtract(const Relation& other) const;
  bool is_subset(const Relation& other) const;

  // Below, `time` orders the visits, and each value of the other keys has a history of its own.

  /// Each point at its first visit only.
  Relation first(Keys time) const;
  /// At each visit, the points that the visit before did not have.
  Relation fresh(Keys time) const;
  /// At each visit, the points that the next visit will not have.
  Relation expiring(Keys time) const;
  /// With time running backwards.
  Relation mirrored(Keys time) const;
  /// Each point at the first of its `stops` that is no earlier. Every point must have one.
  Relation next_of(const Relation& stops, Keys time) const;
  /// Each point at every visit from its first to its last.
  Relation spanned(Keys time) const;

  /// Two relations' factors over one group of keys and axes.
  struct Pair {
    Factor mine;
    Factor theirs;
  };
  /// The finest split into groups that both are products of. Neither may be empty.
  std::vector<Pair> align(const Relation& other) const;

 private:
  /// A product without factors yet.
  static Relation unit(Keys scope, std::size_t room);
  void add(Factor factor);
  /// Takes out the factors that have one of these keys, and gives their product.
  Factor extract(Keys keys);
  bool may_carry(int level, Keys inner) const;

  std::vector<Factor> factors_;
  Keys scope_ = 0;
  bool empty_ = true;
};

}  // namespace polyfuse::poly
