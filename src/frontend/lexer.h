#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontend/value.h"

namespace polyfuse::frontend {

struct Token {
  enum class Kind { Name, Number, String, Symbol, End };

  Kind kind = Kind::End;
  std::string_view text;  ///< As written.
  Value value;            ///< Of a Number or a String.
};

/// The tokens of an expression, ending in one of kind End. They point into `text`. Throws ExpressionError.
std::vector<Token> tokenize(std::string_view text);

/// The position after the string literal that opens at `start`, or npos if it is never closed.
std::size_t string_end(std::string_view text, std::size_t start);

}  // namespace polyfuse::frontend
