#pragma once

#include <optional>

#include "poly/handle.h"
#include "poly/system.h"

namespace polyfuse::poly {

/// Asks isl about a system.
class Polytope {
 public:
  explicit Polytope(const System& system);

  bool is_empty() const;
  /// One of its points, if it has any.
  std::optional<std::vector<Index>> sample() const;
  /// An interval that holds a row's values, from the rational points. It must be bounded and not empty.
  Span range(const Row& row) const;

 private:
  int variables_;
  Handle<isl_basic_set> set_;
};

/// Convex pieces with, together, as many points as the set at each value of its dimensions. Each has those
/// dimensions first, and then one variable for each floor that it needs.
std::vector<System> disjoint_pieces(const Set& set);

}  // namespace polyfuse::poly
