#include "frontend/budget.h"

#include <fmt/core.h>

namespace polyfuse::frontend {

void Budget::exhausted() {
  throw ExpressionError(fmt::format("reading the design takes more than the limit of {} steps", kMaxSteps));
}

void Budget::keep_tokens(std::size_t tokens) {
  tokens_ += tokens;
  if (tokens_ <= kMaxTokens) return;
  throw ExpressionError(
      fmt::format("the design's expressions have more than the limit of {} tokens", kMaxTokens));
}

void Budget::too_deep() {
  throw ExpressionError(
      fmt::format("definitions depend on each other more deeply than the limit of {}", kMaxEvaluationDepth));
}

}  // namespace polyfuse::frontend
