#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "polyfuse/spec/index.h"

namespace polyfuse::mapper {

inline constexpr int kMostAxes = 10;
inline constexpr int kMostOperands = 8;
inline constexpr int kMostLevels = 8;    ///< Memories and tolls above one Compute.
inline constexpr int kMostFanouts = 10;  ///< Dimensions above one Compute.
inline constexpr int kMostFused = 4;     ///< Loops that one einsum shares with others.
inline constexpr int kMostPools = 3;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A number for each axis of an einsum. An axis is one rank variable, or several that nothing tells apart.
using Extents = std::array<Index, kMostAxes>;
/// A bit for each axis, operand or holder.
using Mask = std::uint64_t;

constexpr Mask bit(int position) {
  return Mask{1} << position;
}
constexpr bool has(Mask mask, int position) {
  return (mask >> position & 1U) != 0;
}
constexpr Extents ones() {
  Extents extents{};
  extents.fill(1);
  return extents;
}
inline Extents operator*(Extents a, const Extents& b) {
  for (int axis = 0; axis < kMostAxes; ++axis) a[axis] *= b[axis];
  return a;
}
inline double volume(const Extents& extents, Mask axes = bit(kMostAxes) - 1) {
  double product = 1;
  for (; axes != 0; axes &= axes - 1) product *= static_cast<double>(extents[__builtin_ctzll(axes)]);
  return product;
}

/// Ascending. The reference stays valid on the calling thread.
const std::vector<Index>& divisors(Index number);

/// Two figures of a mapping or of a part of one. Less is better.
struct Score {
  double first = 0;
  double second = 0;

  Score operator+(const Score& other) const { return {first + other.first, second + other.second}; }
  Score operator-(const Score& other) const { return {first - other.first, second - other.second}; }
};

/// What one search minimizes.
struct Goal {
  Score per_joule{1, 0};
  Score per_second{0, 1};
  bool is_front = false;  ///< Whether both figures count. If not, the second only breaks ties.
  /// If set, the first figure is the traffic of the outermost memory and the second this pool's peak.
  int buffer_pool = -1;
  Score tolerance;  ///< Differences up to this are rounding, also between parts of a score.

  Score score(double energy, double latency) const {
    return {per_joule.first * energy + per_second.first * latency,
            per_joule.second * energy + per_second.second * latency};
  }
  /// Whether `a` is clearly below `b` in the first figure.
  bool leads(const Score& a, const Score& b) const { return !within(b.first, a.first, tolerance.first); }
  /// Whether `a` makes `b` needless.
  bool covers(const Score& a, const Score& b) const {
    if (!within(a.first, b.first, tolerance.first)) return false;
    return within(a.second, b.second, tolerance.second) || (!is_front && leads(a, b));
  }

 private:
  static bool within(double a, double b, double slack) { return a <= b + slack + 1e-12 * std::abs(b); }
};

}  // namespace polyfuse::mapper
