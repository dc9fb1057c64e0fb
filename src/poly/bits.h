#pragma once

#include <bit>
#include <cstdint>

#include "polyfuse/spec/index.h"

namespace polyfuse::poly {

/// A set of keys. A key numbers the iterations of one loop; a lower key is an outer loop.
using Keys = std::uint64_t;
/// A set of axes. An axis is a rank variable of an einsum or a rank of a tensor.
using Axes = std::uint64_t;

inline constexpr int kMaxKeys = 64;
inline constexpr std::uint64_t kAll = ~std::uint64_t{0};

constexpr std::uint64_t bit(int position) {
  return std::uint64_t{1} << static_cast<unsigned>(position);
}
constexpr bool has(std::uint64_t set, int position) {
  return (set & bit(position)) != 0;
}
/// The positions less than `position`, which may be 64.
constexpr std::uint64_t before(int position) {
  return position >= kMaxKeys ? kAll : bit(position) - 1;
}
constexpr std::uint64_t after(int position) {
  return ~before(position + 1);
}
constexpr int size_of(std::uint64_t set) {
  // The sets are small, and without the instruction std::popcount is a call.
  int size = 0;
  for (; set != 0; set &= set - 1) ++size;
  return size;
}
constexpr int lowest(std::uint64_t set) {
  return std::countr_zero(set);
}
constexpr int highest(std::uint64_t set) {
  return kMaxKeys - 1 - std::countl_zero(set);
}
/// How many members of the set are less than `position`.
constexpr int place_of(std::uint64_t set, int position) {
  return size_of(set & before(position));
}

/// The members of a set in ascending order: `for (int key : Members(keys))`.
class Members {
 public:
  explicit constexpr Members(std::uint64_t set) : rest_(set) {}
  constexpr Members begin() const { return *this; }
  static constexpr Members end() { return Members(0); }
  constexpr int operator*() const { return lowest(rest_); }
  constexpr void operator++() { rest_ &= rest_ - 1; }
  constexpr bool operator==(const Members&) const = default;

 private:
  std::uint64_t rest_;
};

/// One term of a linear function of keys.
struct KeyTerm {
  int key = 0;
  Index weight = 1;  ///< Positive.
};

/// No index may be larger in magnitude, so that sums and differences of a few of them cannot overflow.
inline constexpr Index kIndexLimit = Index{1} << 59;

}  // namespace polyfuse::poly
