#pragma once

#include <span>

#include "poly/polytope.h"

namespace polyfuse::poly {

/// `weight` times the number of points of a bounded set, as a function of its first dimensions.
struct CountTerm {
  Set set;
  Count weight = 1;
  bool negative = false;
};

/// The greatest value of a sum of such terms over `keys` dimensions. The sum must nowhere be negative.
/// With up to `few` boxes of keys that differ it visits each; otherwise it bounds the sum over many at once.
Count largest_sum(std::span<const CountTerm> terms, int keys, int few = 96);

}  // namespace polyfuse::poly
