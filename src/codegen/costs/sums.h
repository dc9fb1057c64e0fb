#pragma once

#include <compare>
#include <stdexcept>
#include <vector>

#include "polyfuse/spec/range.h"

// Index expressions in a normal form, so that two that behave alike tend to be equal.

namespace polyfuse::codegen::costs {

/// Says why a figure is given up.
struct NotComputed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Counts steps, and throws NotComputed when none are left.
struct Budget {
  Index left = 0;

  void spend(Index steps) {
    left -= steps;
    if (left < 0) throw NotComputed("counting it exactly would take too long");
  }
};

struct Term;

/// A constant plus terms, which are sorted, differ in more than their factors and are not 0. As a condition
/// it means that it is not negative.
struct Sum {
  Index constant = 0;
  std::vector<Term> terms;
};

struct Term {
  enum class Kind { Counter, Quotient, Remainder, Min, Xor, Select };

  Kind kind = Kind::Counter;
  Index parameter = 0;  ///< The number of a counter, or a positive divisor. Division rounds down.
  std::vector<Sum> operands;
  Index factor = 1;
};

std::strong_ordering compare(const Sum& a, const Sum& b);

/// These throw NotComputed on overflow.
Sum operator+(Sum a, Sum b);
Sum operator*(Sum a, Index factor);
Sum operator-(Sum a, Sum b);

Sum counter(Index number);
bool mentions(const Term& term, Index counter);
/// The remainder that is not negative.
Index modulo(Index value, Index divisor);

/// Counter i takes the values from 0 to before extents[i]. Operations simplify with what follows from that.
struct Box {
  std::vector<Index> extents;
  Budget* budget = nullptr;

  /// Holds every value, and maybe more.
  Range range(const Sum& sum) const;
  Sum apply(Term::Kind kind, std::vector<Sum> operands, Index parameter = 0) const;
  /// Puts `value` in the place of a counter. Counters with one value become 0.
  Sum substitute(const Sum& sum, Index counter, const Sum& value) const;
  /// Adds conditions that together mean `condition`, leaving out those that always hold.
  void require(Sum condition, std::vector<Sum>& conditions) const;
};

/// Where one counter has the given value, and no other occurs.
Index evaluate(const Sum& sum, Index value);

}  // namespace polyfuse::codegen::costs
