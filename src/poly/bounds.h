#pragma once

#include <optional>

#include "poly/system.h"

namespace polyfuse::poly {

/// A row without its zeros.
struct Inequality {
  struct Term {
    int variable;
    Index coefficient;
  };

  explicit Inequality(const Row& row);

  Index constant;
  std::vector<Term> terms;
};

/// The points of a box that satisfy the inequalities that do not hold all over it.
struct Cell {
  Box box;
  std::vector<const Inequality*> undecided;

  /// Shrinks the box and drops what is decided. False if it finds that there is no point.
  bool tighten();
  /// Among the variables before `end`, the one that moves an undecided inequality most, or -1.
  int most_telling(int end) const;
  /// Keeps the lower half along a variable, and gives the upper.
  Cell split(int variable);
};

std::vector<Inequality> inequalities_of(const System& system);

/// A cell with the points of a bounded system, or nothing if it finds none. It refers to `inequalities`.
std::optional<Cell> enclose(const System& system, const std::vector<Inequality>& inequalities);

}  // namespace polyfuse::poly
