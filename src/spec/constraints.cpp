#include "polyfuse/spec/constraints.h"

#include <array>
#include <bit>
#include <limits>

namespace polyfuse {

MemberSet indexing_variables(const Operand& operand) {
  MemberSet variables = 0;
  for (const Projection& projection : operand.projections) {
    for (const IndexExpression& index : projection) variables |= index.variables();
  }
  return variables;
}

bool SetFormula::operator==(const SetFormula& other) const = default;

MemberSet SetFormula::computed(Holdings held) const {
  const auto operand = [&](std::size_t position) { return operands[position].at(held); };
  switch (operation) {
    case Operation::Constant: break;
    case Operation::Held: return held[constant];
    case Operation::Union: return operand(0) | operand(1);
    case Operation::Intersection: return operand(0) & operand(1);
    case Operation::Difference: return operand(0) & ~operand(1);
    case Operation::SymmetricDifference: return operand(0) ^ operand(1);
    case Operation::Size: return std::popcount(operand(0));
    case Operation::Less: return operand(0) < operand(1) ? 1 : 0;
    case Operation::Equal: return operand(0) == operand(1) ? 1 : 0;
    case Operation::Select: return operand(operand(0) != 0 ? 1 : 2);
  }
  return constant;
}

std::string_view spelling(Comparison comparison) {
  constexpr std::array<std::string_view, 5> kSpellings = {"==", "<", "<=", ">", ">="};
  return kSpellings[static_cast<std::size_t>(comparison)];
}

bool VariableBound::admits(Index number) const {
  switch (comparison) {
    case Comparison::Equal: break;
    case Comparison::Less: return number < value;
    case Comparison::LessOrEqual: return number <= value;
    case Comparison::Greater: return number > value;
    case Comparison::GreaterOrEqual: return number >= value;
  }
  return number == value;
}

bool VariableBound::holds(std::span<const Index> numbers, Holdings held) const {
  const MemberSet members = variables.at(held);
  Index product = 1;
  for (MemberSet rest = members; rest != 0; rest &= rest - 1) {
    const Index number = numbers[std::countr_zero(rest)];
    if (!of_product && !admits(number)) return false;
    if (__builtin_mul_overflow(product, number, &product)) product = std::numeric_limits<Index>::max();
  }
  return !of_product || members == 0 || admits(product);
}

const ComponentConstraints& MapperConstraints::component(int position) const {
  static const ComponentConstraints kNone;
  return components.empty() ? kNone : components[position];
}

const DimensionConstraints& MapperConstraints::dimension(int position) const {
  static const DimensionConstraints kNone;
  return dimensions.empty() ? kNone : dimensions[position];
}

const MapperConstraints& constraints_of(const ArchitectureModel& model) {
  static const MapperConstraints kNone;
  return model.constraints ? *model.constraints : kNone;
}

}  // namespace polyfuse
