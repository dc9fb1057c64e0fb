#pragma once

#include "frontend/budget.h"
#include "frontend/expression.h"
#include "frontend/scope.h"

namespace polyfuse::frontend {

/// The value of a Field or Template expression. Throws ExpressionError.
Value evaluate(const Expression& expression, Dialect dialect, Scope& scope, Budget& budget);

/// Binds a Name to the value, or a List of names to its items. Throws ExpressionError.
void bind_target(const Expression& target, const Value& value, Bindings& bindings);

}  // namespace polyfuse::frontend
