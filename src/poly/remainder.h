#pragma once

#include "poly/relation.h"

namespace polyfuse::poly {

/// A relation less a part of it. Both are usually one product and their difference is not.
struct Remainder {
  Relation whole;
  Relation removed;  ///< A subset, with the same scope.

  Count count() const { return whole.count() - removed.count(); }
  /// The union over the values of all other keys.
  Remainder keep(Keys keys) const;
};

/// A remainder whose number of points is known.
struct CountedRemainder {
  Remainder remainder;
  Count points;
};

/// The most points that some remainders, none of them empty, have together at one value of `by`.
Count largest_total(std::span<const CountedRemainder> parts, Keys by);

}  // namespace polyfuse::poly
