#pragma once

#include "poly/system.h"

namespace polyfuse::poly {

/// Convex pieces whose points move with some keys, seen from a corner that moves with them.
///
/// The tile 4 i <= m < 4 i + 4, 3 j <= p < 3 j + 3, p <= m < 100 is 0 <= x < 4, 0 <= y < 3,
/// y - x <= 4 i - 3 j, x < 100 - 4 i. Its number of points depends on the keys only through the forms
/// 4 i - 3 j and i, rises or falls with each, and stays the same over most of their range.
class Shapes {
 public:
  /// Says that the constant of a row has `multiple` times a form added to it.
  struct Link {
    int row;
    int form;
    Index multiple;
  };
  struct Piece {
    System body;
    std::vector<Link> links;
  };

  /// The keys lie in the box.
  explicit Shapes(const Box& keys);

  /// The piece has the keys as its first variables, and is not empty.
  Piece add(System piece);

  /// The keys, and then floors of them, with what ties those together.
  System parameters() const;
  /// Over the parameters.
  std::vector<Row> forms() const;

 private:
  using Linear = std::vector<Index>;  // Over the keys and then the floors, without zeros at the end.
  struct Floor {
    Linear numerator;
    Index divisor;
    bool operator==(const Floor&) const = default;
  };

  /// About how much a function changes over the box of the keys.
  Wide travel(const Linear& linear) const;
  Row row_of(Linear linear) const;
  void pin(System& body, std::vector<Linear>& shifts, int row, std::vector<bool>& pinned);

  Box keys_;
  std::vector<Floor> floors_;
  std::vector<Linear> forms_;
};

}  // namespace polyfuse::poly
