#include "explore/sweep/figure.h"

#include <cmath>

#include "frontend/evaluate.h"
#include "frontend/point_reader.h"
#include "frontend/text.h"

namespace polyfuse::sweep {
namespace {

class GivenScope : public frontend::Scope {
 public:
  explicit GivenScope(const GivenText& given) : given_(given) {}

  /// The budget ends a cycle of names.
  frontend::Value read(std::string_view text) {
    if (std::optional<frontend::Value> plain = frontend::plain_value(text)) return std::move(*plain);
    using frontend::Dialect;
    return frontend::evaluate(frontend::parse_expression(text, Dialect::Field), Dialect::Field, *this,
                              budget_);
  }

  std::optional<frontend::Value> own(std::string_view name) override {
    if (const std::string* text = given_ ? given_(name) : nullptr) return read(*text);
    // Even `e` may be a variable of the design.
    if (name != "inf") throw frontend::ExpressionError("only the design knows this name");
    return std::nullopt;
  }
  void list_own(std::vector<std::string>& /*names*/) const override {}

 private:
  const GivenText& given_;
  frontend::Budget budget_;
};

}  // namespace

std::optional<frontend::Value> figure(std::string_view text, const GivenText& given) {
  using frontend::Value;
  if (std::optional<Value> plain = frontend::plain_value(text)) return plain;
  if (text == "inf") return Value::real(HUGE_VAL);
  if (frontend::is_identifier(text)) return std::nullopt;
  try {
    Value value = GivenScope(given).read(text);
    if (!value.is_number()) return std::nullopt;
    const bool is_whole = value.is(Value::Kind::Real) && std::abs(value.as_real()) <= 0x1p53 &&
                          value.as_real() == std::floor(value.as_real());
    return is_whole ? Value::integer(value.as_integer()) : std::move(value);
  } catch (const frontend::ExpressionError&) {
    return std::nullopt;
  }
}

}  // namespace polyfuse::sweep
