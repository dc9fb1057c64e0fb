#pragma once

#include "poly/handle.h"
#include "poly/tally.h"

namespace polyfuse::poly {

/// The number of points of a bounded set at each value of its first dimensions, one for each of `by`.
/// Independent dimensions and boxes cost nothing; the rest is searched, and past a budget is a LimitError.
Tally tally_points(const Set& set, Keys by);

Count count_points(const Set& set);

}  // namespace polyfuse::poly
