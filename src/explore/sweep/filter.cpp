#include "explore/sweep/filter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "frontend/evaluate.h"
#include "frontend/functions.h"
#include "frontend/point_reader.h"
#include "frontend/settings.h"
#include "frontend/text.h"

namespace polyfuse::sweep {
namespace {

using frontend::Expression;
using frontend::ExpressionError;

struct EmptyCell : std::exception {};

Location where_option() {
  return {std::make_shared<const std::string>("--where")};
}

frontend::Value setting_value(const std::string& name, const std::string& text) {
  if (std::optional<frontend::Value> plain = frontend::plain_value(text)) return std::move(*plain);
  if (text == "inf") return frontend::Value::real(HUGE_VAL);
  frontend::Budget budget;
  frontend::Forest forest(budget);
  return frontend::template_value(*frontend::parse_settings({{name, text}}, forest).entries[0].value);
}

void list_targets(const Expression& target, std::vector<std::string>& names) {
  if (target.kind == Expression::Kind::Name) names.push_back(target.name);
  for (const Expression& part : target.operands) list_targets(part, names);
}

}  // namespace

class Filter::RowScope : public frontend::Scope {
 public:
  RowScope(const Filter& filter, const SweepRow& row) : filter_(filter), row_(row) {}

  std::optional<frontend::Value> own(std::string_view name) override {
    const Columns& columns = *filter_.columns_;
    const std::optional<std::size_t> column = columns.find(name);
    if (!column) {
      const auto setting = filter_.settings_.find(name);
      if (setting == filter_.settings_.end()) return std::nullopt;
      return setting_value(setting->first, setting->second);
    }
    if (const std::optional<std::size_t> varied = columns.varied(*column)) {
      return setting_value(std::string(name.substr(name.find('.') + 1)), row_.values[*varied]);
    }
    if (columns.type(*column) == SweepColumn::Type::Text) return frontend::Value::string(row_.reason);
    const std::optional<long double> number = number_in(columns.cell(row_, *column));
    if (!number) throw EmptyCell();
    if (columns.type(*column) == SweepColumn::Type::Boolean) return frontend::Value::boolean(*number != 0);
    const bool is_integer = columns.type(*column) == SweepColumn::Type::Integer && *number < 0x1p63L;
    return is_integer ? frontend::Value::integer(static_cast<Index>(*number))
                      : frontend::Value::real(static_cast<double>(*number));
  }
  void list_own(std::vector<std::string>& /*names*/) const override {}

 private:
  const Filter& filter_;
  const SweepRow& row_;
};

Filter::Filter(const std::string& text, const Columns& columns, const std::vector<Setting>& settings)
    : columns_(&columns) {
  if (text.empty()) return;
  for (const Setting& setting : settings) settings_[setting.name] = setting.value;
  try {
    add_parts(frontend::parse_expression(text, frontend::Dialect::Field));
  } catch (const ExpressionError& error) {
    throw InputError(where_option(), error.what());
  }
}

void Filter::add_parts(Expression condition) {
  if (condition.kind == Expression::Kind::Binary && condition.operators[0] == frontend::Operator::And) {
    for (Expression& part : condition.operands) add_parts(std::move(part));
    return;
  }
  std::vector<std::string> locals;
  const bool needs_results = resolve(condition, locals);
  (needs_results || !late_.empty() ? late_ : early_).push_back(std::move(condition));
}

/// Makes one name of `Buffer.peak_bits`, and checks the names. Returns whether any is that of a result.
bool Filter::resolve(Expression& expression, std::vector<std::string>& locals) {
  if (expression.kind == Expression::Kind::Attribute &&
      expression.operands[0].kind == Expression::Kind::Name) {
    const std::string& whole = expression.operands[0].name;
    if (!columns_->find(whole) && !settings_.contains(whole) && std::ranges::count(locals, whole) == 0) {
      expression = {.kind = Expression::Kind::Name, .name = whole + "." + expression.name};
    }
  }
  if (expression.kind == Expression::Kind::Name) {
    const std::string& name = expression.name;
    if (const std::optional<std::size_t> column = columns_->find(name)) return columns_->is_result(*column);
    if (settings_.contains(name) || std::ranges::count(locals, name) > 0 || frontend::find_constant(name))
      return false;
    throw ExpressionError(fmt::format("{} is neither a column nor given with --set{}", frontend::quote(name),
                                      suggestion(name, columns_->names())));
  }
  if (expression.kind == Expression::Kind::Comprehension) list_targets(expression.operands[1], locals);
  bool needs_results = false;
  for (Expression& operand : expression.operands) needs_results |= resolve(operand, locals);
  return needs_results;
}

bool Filter::holds(const std::vector<Expression>& parts, const SweepRow& row) const {
  if (parts.empty()) return true;
  frontend::Budget budget;
  RowScope scope(*this, row);
  try {
    return std::ranges::all_of(parts, [&](const Expression& part) {
      return frontend::evaluate(part, frontend::Dialect::Field, scope, budget).truth();
    });
  } catch (const EmptyCell&) {
    return false;
  } catch (const ExpressionError& error) {
    throw InputError(where_option(), error.what());
  }
}

}  // namespace polyfuse::sweep
