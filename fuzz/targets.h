#pragma once

#include <string_view>

// What the fuzzers do with an input. Each returns whether polyfuse accepts it, and throws if polyfuse is at
// fault. None reads or writes a file.

namespace polyfuse::fuzz {

/// A Bundle, whose first source is rendered.
bool check_template(std::string_view input);

/// An expression, which is read as a template's, as a field's and as a mapper constraint.
bool check_expression(std::string_view input);

/// A concise einsum or the flow map of a verbose one, and a constraint on each further line.
bool check_einsum(std::string_view input);

/// A Bundle, which is evaluated or, without a mapping, described.
bool check_evaluate(std::string_view input);

}  // namespace polyfuse::fuzz
