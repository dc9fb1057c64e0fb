#pragma once

#include <optional>
#include <string_view>

#include "frontend/scope.h"

namespace polyfuse::frontend {

// What expressions can call. All throw ExpressionError, also for a name that they do not know.

Value call_function(std::string_view name, const Arguments& arguments);
/// The subject is the first argument. `default` is not here, since its subject may be undefined.
Value call_filter(std::string_view name, const Arguments& arguments);
Value call_method(std::string_view name, const Arguments& arguments);
/// Nor are `defined` and `undefined`.
bool call_test(std::string_view name, const Arguments& arguments);

/// `inf`, `pi` and the like.
std::optional<Value> find_constant(std::string_view name);

/// Throws unless there are that many positional arguments and no keywords.
void check_arguments(std::string_view name, const Arguments& arguments, std::size_t least, std::size_t most);

}  // namespace polyfuse::frontend
