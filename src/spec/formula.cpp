#include "polyfuse/spec/formula.h"

#include <algorithm>
#include <cmath>

#include "polyfuse/spec/error.h"

namespace polyfuse {

double Formula::at(std::span<const double> calls) const {
  const auto operand = [&](int position) { return operands[position].at(calls); };
  switch (operation) {
    case Operation::Constant: return constant;
    case Operation::Calls: return calls[action];
    case Operation::Add: return operand(0) + operand(1);
    case Operation::Subtract: return operand(0) - operand(1);
    case Operation::Multiply: return operand(0) * operand(1);
    case Operation::Divide: return operand(0) / operand(1);
    case Operation::Power: return std::pow(operand(0), operand(1));
    case Operation::Minimum: return std::min(operand(0), operand(1));
    case Operation::Maximum: return std::max(operand(0), operand(1));
    case Operation::Less: return operand(0) < operand(1) ? 1 : 0;
    case Operation::Equal: return operand(0) == operand(1) ? 1 : 0;
    case Operation::Floor: return std::floor(operand(0));
    case Operation::Log: return std::log(operand(0));
    case Operation::Select: return operand(operand(0) != 0 ? 1 : 2);
  }
  throw InternalError("a formula has an unknown operation");
}

}  // namespace polyfuse
