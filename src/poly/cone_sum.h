#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "poly/system.h"

namespace polyfuse::poly {

/// The most dimensions in which points are counted by cones.
inline constexpr int kMaxConeDimensions = 8;

using Vector = std::array<Index, kMaxConeDimensions>;

/// A signed sum of unimodular cones that is known to be a finite set, and its number of points.
///
/// A cone's generating function is x^apex / prod (1 - x^ray). The sum of these at x = 1 is the count, but
/// each has a pole there, so x = exp(t l) for a direction l and the constant terms in t are added up.
/// The terms are huge fractions and the sum is not, so it is formed modulo a few primes.
class ConeSum {
 public:
  /// The count must be less than 2^bits. Declines if that is far beyond a Count.
  ConeSum(int dimensions, int bits);

  /// The cone of all sums of (at least steps[j]) times rays[j].
  void add(bool negative, std::span<const Vector> rays, std::span<const Wide> steps);
  Count points() const;

 private:
  struct Fraction {
    std::uint64_t numerator = 0;
    std::uint64_t denominator = 1;
  };

  int dimensions_;
  std::vector<Fraction> sums_;  // By prime.
};

}  // namespace polyfuse::poly
