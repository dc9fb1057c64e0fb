#include "frontend/budget.h"

#include <fmt/core.h>

namespace polyfuse::frontend {

void Budget::exhausted() {
  throw ExpressionError(fmt::format("reading the design takes more than the limit of {} steps", kMaxSteps));
}

void Budget::too_deep() {
  throw ExpressionError(
      fmt::format("definitions depend on each other more deeply than the limit of {}", kMaxEvaluationDepth));
}

}  // namespace polyfuse::frontend
