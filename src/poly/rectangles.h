#pragma once

#include <array>
#include <vector>

#include "poly/relation.h"

// Sets as something to draw. These take relations without keys.

namespace polyfuse::poly {

/// The least and greatest value of each of the first axes. The set must not be empty.
std::vector<Span> box_around(const Relation& set, int axes);

/// A set over two axes, as rectangles that may overlap.
struct Mosaic {
  std::vector<std::array<Span, 2>> rectangles;
  /// If not 1 x 1, the set is too intricate, and the rectangles cover each cell of this size that it meets.
  std::array<Index, 2> grain{1, 1};
};

Mosaic mosaic_of(const Relation& plane);

}  // namespace polyfuse::poly
