#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <string>

namespace polyfuse {

/// A number of things, below 2^128. It never wraps: an overflow is a LimitError.
class Count {
 public:
  constexpr Count() = default;
  template <std::integral T>
  constexpr Count(T value) : value_(static_cast<Wide>(value)) {
    if constexpr (std::signed_integral<T>) {
      if (value < 0) negative();
    }
  }

  Count& operator+=(Count other) {
    if (__builtin_add_overflow(value_, other.value_, &value_)) overflow();
    return *this;
  }
  Count& operator-=(Count other) {
    if (__builtin_sub_overflow(value_, other.value_, &value_)) negative();
    return *this;
  }
  Count& operator*=(Count other) {
    if (__builtin_mul_overflow(value_, other.value_, &value_)) overflow();
    return *this;
  }
  friend Count operator+(Count a, Count b) { return a += b; }
  friend Count operator-(Count a, Count b) { return a -= b; }
  friend Count operator*(Count a, Count b) { return a *= b; }
  /// Rounds down. The divisor must not be zero.
  friend Count operator/(Count a, Count b) { return from_wide(a.value_ / b.value_); }
  friend Count operator%(Count a, Count b) { return from_wide(a.value_ % b.value_); }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the 0 of a defaulted comparison for a pointer.
  friend auto operator<=>(const Count&, const Count&) = default;

  bool fits_uint64() const { return value_ >> 64U == 0; }
  /// Requires fits_uint64().
  std::uint64_t to_uint64() const { return static_cast<std::uint64_t>(value_); }
  double to_double() const {
    return fits_uint64() ? static_cast<double>(to_uint64()) : static_cast<double>(value_);
  }
  std::string str() const;

 private:
  using Wide = __uint128_t;

  static Count from_wide(Wide value) {
    Count count;
    count.value_ = value;
    return count;
  }
  [[noreturn]] static void overflow();
  [[noreturn]] static void negative();

  Wide value_ = 0;
};

std::ostream& operator<<(std::ostream& out, Count count);

}  // namespace polyfuse
