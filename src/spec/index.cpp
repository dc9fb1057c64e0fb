#include "polyfuse/spec/index.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "polyfuse/spec/error.h"

namespace polyfuse {

void index_overflow() {
  throw LimitError("an index does not fit in 64 bits");
}

Index IndexExpression::at(std::span<const Index> point) const {
  Index value = constant;
  for (const Term& term : terms) {
    value = checked_add(value, checked_multiply(term.coefficient, point[term.variable]));
  }
  for (const Quotient& quotient : quotients) {
    const Index rounded = floor_divide(quotient.numerator.at(point), quotient.divisor);
    value = checked_add(value, checked_multiply(quotient.coefficient, rounded));
  }
  return value;
}

std::uint64_t IndexExpression::variables() const {
  std::uint64_t mask = 0;
  for (const Term& term : terms) mask |= std::uint64_t{1} << term.variable;
  for (const Quotient& quotient : quotients) mask |= quotient.numerator.variables();
  return mask;
}

std::string IndexExpression::str(const std::vector<std::string>& names) const {
  std::string text;
  const auto append = [&](Index coefficient, const std::string& factor) {
    if (text.empty()) {
      text = coefficient < 0 ? "-" : "";
    } else {
      text += coefficient < 0 ? " - " : " + ";
    }
    const Index magnitude = std::abs(coefficient);
    if (factor.empty()) {
      text += std::to_string(magnitude);
    } else {
      text += magnitude == 1 ? factor : fmt::format("{}*{}", magnitude, factor);
    }
  };
  for (const Term& term : terms) append(term.coefficient, names[term.variable]);
  for (const Quotient& quotient : quotients) {
    append(quotient.coefficient,
           fmt::format("(({}) // {})", quotient.numerator.str(names), quotient.divisor));
  }
  if (constant != 0 || text.empty()) append(constant, "");
  return text;
}

bool IndexExpression::operator==(const IndexExpression& other) const {
  return constant == other.constant && quotients == other.quotients &&
         std::is_permutation(terms.begin(), terms.end(), other.terms.begin(), other.terms.end());
}

bool Condition::holds_at(std::span<const Index> point) const {
  const auto holds = [&](const Condition& part) { return part.holds_at(point); };
  if (kind == Kind::NonNegative) return expression.at(point) >= 0;
  return kind == Kind::All ? std::all_of(parts.begin(), parts.end(), holds)
                           : std::any_of(parts.begin(), parts.end(), holds);
}

std::uint64_t Condition::variables() const {
  std::uint64_t mask = expression.variables();
  for (const Condition& part : parts) mask |= part.variables();
  return mask;
}

}  // namespace polyfuse
