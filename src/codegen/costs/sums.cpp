#include "codegen/costs/sums.h"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace polyfuse::codegen::costs {
namespace {

using Kind = Term::Kind;

/// Magnitudes stay below 2^62, so that negating one or adding two cannot overflow.
Index bounded(__int128_t value) {
  constexpr Index kLimit = Index{1} << 62;
  if (value <= -kLimit || value >= kLimit) throw NotComputed("its indices are too large");
  return static_cast<Index>(value);
}

Index plus_product(Index sum, Index a, Index b) {
  return bounded(sum + static_cast<__int128_t>(a) * b);
}

/// Ignores the factors.
std::strong_ordering compare_terms(const Term& a, const Term& b) {
  if (a.kind != b.kind) return a.kind <=> b.kind;
  if (a.parameter != b.parameter) return a.parameter <=> b.parameter;
  for (std::size_t at = 0; at < a.operands.size(); ++at) {
    if (const auto order = compare(a.operands[at], b.operands[at]); std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

void add_term(Sum& sum, Term term) {
  const auto place = std::ranges::lower_bound(
      sum.terms, term, [](const Term& a, const Term& b) { return std::is_lt(compare_terms(a, b)); });
  if (place == sum.terms.end() || std::is_neq(compare_terms(*place, term))) {
    sum.terms.insert(place, std::move(term));
    return;
  }
  place->factor = plus_product(place->factor, term.factor, 1);
  if (place->factor == 0) sum.terms.erase(place);
}

Sum lone_term(Kind kind, Index parameter, std::vector<Sum> operands) {
  Sum sum;
  sum.terms.push_back({kind, parameter, std::move(operands)});
  return sum;
}

/// Without its factor.
Range range_of_term(const Box& box, const Term& term) {
  if (term.kind == Kind::Counter) return {0, box.extents[term.parameter] - 1};
  const Range a = box.range(term.operands[0]);
  if (term.kind == Kind::Remainder) return {0, term.parameter - 1};
  if (term.kind == Kind::Quotient)
    return {floor_divide(a.first, term.parameter), floor_divide(a.last, term.parameter)};
  const Range b = box.range(term.operands[1]);
  if (term.kind == Kind::Min) return {std::min(a.first, b.first), std::min(a.last, b.last)};
  if (term.kind == Kind::Select) {
    const Range c = box.range(term.operands[2]);
    return {std::min(b.first, c.first), std::max(b.last, c.last)};
  }
  const Index largest = std::max({a.last, b.last, -a.first, -b.first});
  const Index power = bounded(std::bit_ceil(static_cast<std::uint64_t>(largest) + 1));
  return {a.first < 0 || b.first < 0 ? -power : 0, power - 1};
}

/// Takes whole multiples of the divisor out first: (8 a + b + 9) / 4 is 2 a + 2 + (b + 1) / 4.
Sum divided(const Box& box, Kind kind, Sum dividend, Index divisor) {
  Sum whole{floor_divide(dividend.constant, divisor)};
  Sum rest{modulo(dividend.constant, divisor)};
  for (Term& term : dividend.terms) {
    const bool is_whole = term.factor % divisor == 0;
    if (is_whole) term.factor /= divisor;
    (is_whole ? whole : rest).terms.push_back(std::move(term));
  }
  const Range range = box.range(rest);
  const Index quotient = floor_divide(range.first, divisor);
  const bool is_fixed = quotient == floor_divide(range.last, divisor);
  if (kind == Kind::Quotient)
    return std::move(whole) + (is_fixed ? Sum{quotient} : lone_term(kind, divisor, {std::move(rest)}));
  return is_fixed ? std::move(rest) - Sum{quotient} * divisor : lone_term(kind, divisor, {std::move(rest)});
}

Index evaluate_term(const Term& term, Index value) {
  const auto operand = [&](int at) { return evaluate(term.operands[at], value); };
  switch (term.kind) {
    case Kind::Counter: return value;
    case Kind::Quotient: return floor_divide(operand(0), term.parameter);
    case Kind::Remainder: return modulo(operand(0), term.parameter);
    case Kind::Min: return std::min(operand(0), operand(1));
    case Kind::Xor: return operand(0) ^ operand(1);
    case Kind::Select: break;
  }
  return operand(operand(0) >= 0 ? 1 : 2);
}

}  // namespace

std::strong_ordering compare(const Sum& a, const Sum& b) {
  if (a.constant != b.constant) return a.constant <=> b.constant;
  if (a.terms.size() != b.terms.size()) return a.terms.size() <=> b.terms.size();
  for (std::size_t at = 0; at < a.terms.size(); ++at) {
    if (a.terms[at].factor != b.terms[at].factor) return a.terms[at].factor <=> b.terms[at].factor;
    if (const auto order = compare_terms(a.terms[at], b.terms[at]); std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

Sum operator+(Sum a, Sum b) {
  a.constant = plus_product(a.constant, b.constant, 1);
  for (Term& term : b.terms) add_term(a, std::move(term));
  return a;
}

Sum operator*(Sum a, Index factor) {
  if (factor == 0) return {};
  a.constant = plus_product(0, a.constant, factor);
  for (Term& term : a.terms) term.factor = plus_product(0, term.factor, factor);
  return a;
}

Sum operator-(Sum a, Sum b) {
  return std::move(a) + std::move(b) * -1;
}

Sum counter(Index number) {
  return lone_term(Kind::Counter, number, {});
}

bool mentions(const Term& term, Index counter) {
  if (term.kind == Kind::Counter) return term.parameter == counter;
  for (const Sum& operand : term.operands) {
    for (const Term& inner : operand.terms) {
      if (mentions(inner, counter)) return true;
    }
  }
  return false;
}

Index modulo(Index value, Index divisor) {
  return value % divisor + (value % divisor < 0 ? divisor : 0);
}

Range Box::range(const Sum& sum) const {
  budget->spend(1 + std::ssize(sum.terms));
  Range total{sum.constant, sum.constant};
  for (const Term& term : sum.terms) {
    const Range own = range_of_term(*this, term);
    total.first = plus_product(total.first, term.factor, term.factor > 0 ? own.first : own.last);
    total.last = plus_product(total.last, term.factor, term.factor > 0 ? own.last : own.first);
  }
  return total;
}

Sum Box::apply(Kind kind, std::vector<Sum> operands, Index parameter) const {
  if (kind == Kind::Quotient || kind == Kind::Remainder)
    return divided(*this, kind, std::move(operands[0]), parameter);
  if (kind == Kind::Xor) {
    if (operands[0].terms.empty() && operands[1].terms.empty())
      return {operands[0].constant ^ operands[1].constant};
  } else if (kind == Kind::Min) {
    const Range gap = range(operands[0] - operands[1]);
    if (gap.last <= 0 || gap.first >= 0) return std::move(operands[gap.last <= 0 ? 0 : 1]);
  } else if (const Range condition = range(operands[0]); condition.first >= 0 || condition.last < 0) {
    return std::move(operands[condition.first >= 0 ? 1 : 2]);
  }
  return lone_term(kind, 0, std::move(operands));
}

Sum Box::substitute(const Sum& sum, Index counter, const Sum& value) const {
  budget->spend(1 + std::ssize(sum.terms));
  Sum result{sum.constant};
  result.terms.reserve(sum.terms.size());
  for (const Term& term : sum.terms) {
    if (term.kind == Kind::Counter && term.parameter == counter) {
      result = std::move(result) + substitute(value, -1, {}) * term.factor;
    } else if (term.kind == Kind::Counter) {
      if (extents[term.parameter] > 1) add_term(result, term);
    } else {
      std::vector<Sum> operands;
      operands.reserve(term.operands.size());
      for (const Sum& operand : term.operands) operands.push_back(substitute(operand, counter, value));
      result = std::move(result) + apply(term.kind, std::move(operands), term.parameter) * term.factor;
    }
  }
  return result;
}

void Box::require(Sum condition, std::vector<Sum>& conditions) const {
  if (range(condition).first >= 0) return;
  const auto least = std::ranges::find_if(
      condition.terms, [](const Term& term) { return term.kind == Kind::Min && term.factor > 0; });
  if (least == condition.terms.end()) return conditions.push_back(std::move(condition));
  const Term min = std::move(*least);
  condition.terms.erase(least);
  for (const Sum& operand : min.operands) require(condition + operand * min.factor, conditions);
}

Index evaluate(const Sum& sum, Index value) {
  Index total = sum.constant;
  for (const Term& term : sum.terms) total = plus_product(total, term.factor, evaluate_term(term, value));
  return total;
}

}  // namespace polyfuse::codegen::costs
