#include "poly/cone_sum.h"

#include <random>

#include "poly/block.h"

namespace polyfuse::poly {
namespace {

using Residue = std::uint64_t;

constexpr int kBitsPerPrime = 60;
constexpr int kPrimes = 3;

/// Arithmetic modulo a prime below 2^63, with the constants that the sum needs.
class Field {
 public:
  explicit Field(Residue prime) : prime_(prime) {
    // The coefficients of x d/dx log(x / (e^x - 1)), which are Bernoulli numbers over factorials.
    constexpr std::array<Index, kMaxConeDimensions + 1> kDenominators = {0, -2,     -12, 0,      720,
                                                                         0, -30240, 0,   1209600};
    std::mt19937_64 random(prime);
    for (int k = 1; k <= kMaxConeDimensions; ++k) {
      todd[k] = inverse(of(kDenominators[k]));
      reciprocal[k] = inverse(k);
      direction[k - 1] = random() % prime;
    }
  }

  Residue prime() const { return prime_; }
  Residue of(Wide value) const {
    const Wide rest = value % static_cast<Wide>(prime_);
    return static_cast<Residue>(rest < 0 ? rest + prime_ : rest);
  }
  Residue add(Residue a, Residue b) const { return a + b >= prime_ ? a + b - prime_ : a + b; }
  Residue negate(Residue a) const { return a == 0 ? 0 : prime_ - a; }
  Residue multiply(Residue a, Residue b) const {
    return static_cast<Residue>(static_cast<__uint128_t>(a) * b % prime_);
  }
  /// By Fermat's little theorem; 0 for 0.
  Residue inverse(Residue a) const {
    Residue power = 1;
    for (Residue exponent = prime_ - 2; exponent != 0; exponent /= 2, a = multiply(a, a)) {
      if (exponent % 2 == 1) power = multiply(power, a);
    }
    return power;
  }

  std::array<Residue, kMaxConeDimensions + 1> todd{};
  std::array<Residue, kMaxConeDimensions + 1> reciprocal{};
  /// Any direction gives the same sum, as long as no ray is perpendicular to it.
  std::array<Residue, kMaxConeDimensions> direction{};

 private:
  Residue prime_;
};

const Field& field(std::size_t number) {
  static const std::array<Field, kPrimes> fields = {Field(bit(61) - 1), Field(bit(62) - 57),
                                                    Field(bit(63) - 25)};
  return fields[number];
}

}  // namespace

ConeSum::ConeSum(int dimensions, int bits) : dimensions_(dimensions), sums_(bits / kBitsPerPrime + 1) {
  if (sums_.size() > kPrimes) throw Declined{"the bounding box is too large"};
}

// With a = l . apex and b = l . ray, the constant term is
//   the coefficient of t^d in exp(a t) prod (b t / (exp(b t) - 1)), over prod (-b).
// The logarithm of that series is a sum over rays, and n e[n] = sum (k log[k]) e[n - k] undoes it.
void ConeSum::add(bool negative, std::span<const Vector> rays, std::span<const Wide> steps) {
  for (std::size_t number = 0; number < sums_.size(); ++number) {
    const Field& f = field(number);
    std::array<Residue, kMaxConeDimensions + 1> derivative{};
    Residue apex = 0;
    Residue denominator = 1;
    for (int j = 0; j < dimensions_; ++j) {
      Wide projection = 0;
      for (int i = 0; i < dimensions_; ++i) projection += Wide{rays[j][i]} * f.direction[i];
      const Residue b = f.of(projection);
      if (b == 0) throw Declined{"a ray is perpendicular to the direction"};
      apex = f.add(apex, f.multiply(b, f.of(steps[j])));
      denominator = f.multiply(denominator, f.negate(b));
      derivative[1] = f.add(derivative[1], b);
      const Residue square = f.multiply(b, b);
      Residue power = 1;
      for (int k = 2; k <= dimensions_; k += 2)
        derivative[k] = f.add(derivative[k], power = f.multiply(power, square));
    }
    for (int k = 1; k <= dimensions_; ++k) derivative[k] = f.multiply(derivative[k], f.todd[k]);
    derivative[1] = f.add(derivative[1], apex);

    std::array<Residue, kMaxConeDimensions + 1> series{1};
    for (int n = 1; n <= dimensions_; ++n) {
      for (int k = 1; k <= n; ++k) {
        if (derivative[k] != 0) series[n] = f.add(series[n], f.multiply(derivative[k], series[n - k]));
      }
      series[n] = f.multiply(series[n], f.reciprocal[n]);
    }
    const Residue numerator = negative ? f.negate(series[dimensions_]) : series[dimensions_];
    Fraction& sum = sums_[number];
    sum = {f.add(f.multiply(sum.numerator, denominator), f.multiply(numerator, sum.denominator)),
           f.multiply(sum.denominator, denominator)};
  }
}

// Garner's algorithm: the count's digits in the mixed radix of the primes.
Count ConeSum::points() const {
  std::array<Residue, kPrimes> digits{};
  for (std::size_t number = 0; number < sums_.size(); ++number) {
    const Field& f = field(number);
    Residue digit = f.multiply(sums_[number].numerator, f.inverse(sums_[number].denominator));
    for (std::size_t lower = 0; lower < number; ++lower) {
      digit = f.multiply(f.add(digit, f.negate(digits[lower])), f.inverse(field(lower).prime()));
    }
    digits[number] = digit;
  }
  Count total;
  for (std::size_t number = sums_.size(); number-- > 0;)
    total = total * field(number).prime() + digits[number];
  return total;
}

}  // namespace polyfuse::poly
