#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontend/expression.h"
#include "frontend/lexer.h"

namespace polyfuse::frontend {

/// Reads expressions from a text piece by piece, as a template's statements need. Throws ExpressionError.
class Parser : public TokenStream {
 public:
  Parser(std::string_view text, Dialect dialect) : TokenStream(text), dialect_(dialect) {}

  Expression expression();
  /// An expression that leaves a following `if` alone.
  Expression disjunction();
  /// One expression, or a List if commas follow.
  Expression tuple();
  /// A Name, or a List of them.
  Expression target();

  void expect_end() const;

 private:
  struct Infix;

  std::string name();
  const Infix* next_infix() const;
  bool accept_comparison(std::vector<Operator>& operators);

  Expression binary(int least_level);
  Expression negation();
  Expression comparison();
  Expression compared();
  Expression unary();
  Expression filtered(Expression subject);
  Expression test(Expression subject);
  Expression postfix();
  Expression subscript(Expression whole);
  Expression primary();
  Expression named();
  Expression sequence(std::string_view closing);
  Expression braces();
  Expression comprehension(Expression element);
  void arguments(std::vector<Expression>& into);

  Dialect dialect_;
  int nesting_ = 0;
};

}  // namespace polyfuse::frontend
