#include "frontend/component_scopes.h"

#include <algorithm>
#include <array>

#include "frontend/operators.h"
#include "polyfuse/spec/gpu_roles.h"

namespace polyfuse::frontend {

bool is_scale(std::string_view name) {
  constexpr std::array<std::string_view, 7> kScales = {
      "energy_scale",  "throughput_scale", "latency_scale",       "leak_power_scale",
      "actions_scale", "area_scale",       "n_parallel_instances"};
  return std::ranges::find(kScales, name) != kScales.end();
}

std::optional<Value> NodeScope::own(std::string_view name) {
  std::optional<Value> field = Fields::own(name);
  return field ? std::move(field) : extras_.own(name);
}

void NodeScope::list_own(std::vector<std::string>& names) const {
  Fields::list_own(names);
  extras_.list_own(names);
}

std::optional<Value> NodeScope::call_own(std::string_view name, const Arguments& /*arguments*/) {
  if (name != "get_fanout") return std::nullopt;
  Value fanout = Value::integer(1);
  if (map().find("spatial") == nullptr) return fanout;
  for (const Value& dimension : own("spatial").value_or(Value()).elements()) {
    fanout = apply_binary(Operator::Multiply, fanout, dimension.as_object().own("fanout").value_or(Value()));
  }
  return fanout;
}

double NodeScope::throughput_scale() {
  return number("throughput_scale", Bound::PositiveOrInfinite).value_or(1) / scale("latency_scale");
}

std::optional<Value> ActionScope::own(std::string_view name) {
  const auto cost = [&](const std::optional<double>& known) {
    unknown_cost_was_read = unknown_cost_was_read || !known;
    return known.value_or(1);
  };
  if (name == "name") return Value::string(std::string(source.name));
  if (name == "n_calls") {
    return source.position < 0
               ? Value::integer(0)
               : Value::symbolic({.operation = Formula::Operation::Calls, .action = source.position});
  }
  if (name == "energy") return Value::real(cost(energy));
  if (name == "throughput") return Value::real(cost(throughput));
  if (name == "latency" && source.node->find(name) == nullptr) return Value::real(1 / cost(throughput));
  if (std::optional<Value> field = fields.own(name)) return field;
  if (name == "bits_per_action") return component.own(name).value_or(Value::integer(1));
  return is_scale(name) ? std::optional(Value::integer(1)) : std::nullopt;
}

void ActionScope::list_own(std::vector<std::string>& names) const {
  names.insert(names.end(), {"n_calls", "throughput", "latency", "energy", "bits_per_action"});
}

std::optional<Value> LatencyScope::own(std::string_view name) {
  if (name == "actions") {
    std::vector<Value> all;
    all.reserve(actions_.size());
    for (const auto& action : actions_) all.push_back(Value::object(*action));
    return Value::list(std::move(all));
  }
  if (is_gpu_ && name == "warps_used") {
    return Value::symbolic({.operation = Formula::Operation::Calls, .action = kWarpsUsed});
  }
  if (!(name.ends_with("latency") || name.ends_with("_actions")) || outer()->find(name)) {
    return std::nullopt;
  }
  return of_earlier_dialect(name);
}

void LatencyScope::list_own(std::vector<std::string>& names) const {
  names.emplace_back("actions");
  if (is_gpu_) names.emplace_back("warps_used");
}

std::optional<Value> LatencyScope::of_earlier_dialect(std::string_view name) {
  std::vector<Value> table;
  for (const auto& action : actions_) {
    const std::string stem(action->source.name);
    if (name == stem + "_actions") return action->own("n_calls");
    if (name == stem + "_latency") return latency_of(*action);
    if (name == "action2latency") {
      table.insert(table.end(), {Value::string(stem + "_latency"), latency_of(*action)});
    }
  }
  return table.empty() ? std::nullopt : std::optional(Value::dictionary(std::move(table)));
}

Value LatencyScope::latency_of(ActionScope& action) {
  latency_was_read_ = true;
  if (action.source.position < 0) return Value::integer(0);
  return apply_binary(Operator::Divide, action.own("n_calls").value_or(Value()),
                      action.own("throughput").value_or(Value()));
}

}  // namespace polyfuse::frontend
