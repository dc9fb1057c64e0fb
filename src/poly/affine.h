#pragma once

#include <isl/aff.h>
#include <isl/map.h>
#include <isl/set.h>
#include <isl/space.h>

#include <vector>

#include "poly/bits.h"
#include "poly/handle.h"

namespace polyfuse::poly {

/// Builds functions and constraints on an isl space of so many unnamed dimensions.
class Space {
 public:
  explicit Space(int dimensions) : dimensions_(dimensions) {}

  Set universe() const { return Set(isl_set_universe(make())); }
  Set nothing() const { return Set(isl_set_empty(make())); }
  Aff constant(Index value) const;
  Aff dimension(int place) const;
  /// Over the first dimensions.
  Aff linear(Index constant, const std::vector<Index>& coefficients) const;
  std::vector<Aff> identity() const;
  /// Variable v of the expression is the dimension `first` + its place in `variables`.
  Aff function(const IndexExpression& expression, int first, Axes variables) const;
  Set where(const Condition& condition, Axes variables) const;
  Set between(const Aff& function, Index low, Index high) const;

  /// The functions' values over a set of this space.
  Set image(const Set& set, const std::vector<Aff>& functions) const;
  /// The points of this space at which the functions' values lie in a set.
  Set preimage(const Set& set, const std::vector<Aff>& functions) const;

 private:
  isl_space* make() const { return isl_space_set_alloc(context(), 0, dimensions_); }
  isl_multi_aff* tuple(const std::vector<Aff>& functions) const;

  int dimensions_;
};

/// The same set in fewer pieces and with fewer existential variables, which makes later steps cheaper.
Set tidy(isl_set* owned);

Aff operator+(const Aff& a, const Aff& b);
Aff operator*(Index scale, const Aff& a);
Set operator&(const Set& a, const Set& b);
Set operator|(const Set& a, const Set& b);

}  // namespace polyfuse::poly
