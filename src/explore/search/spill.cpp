#include "explore/search/spill.h"

#include <algorithm>

namespace polyfuse::mapper {
namespace {

constexpr std::size_t kMostHoldingsToCompare = 256;

bool has_only_holding_rules(const MapperConstraints& rules) {
  const auto is_empty = [](const SetConstraint& field) { return field.set == SetFormula{}; };
  return std::ranges::all_of(rules.components,
                             [&](const ComponentConstraints& rule) {
                               return rule.tile_shape.empty() && rule.tensor_order_options.empty() &&
                                      is_empty(rule.no_refetch_from_above) &&
                                      is_empty(rule.no_resend_to_below);
                             }) &&
         std::ranges::all_of(rules.dimensions, [](const DimensionConstraints& rule) {
           return rule.reuse.set.is_constant() && rule.loop_bounds.empty();
         });
}

/// Whether whatever the einsum may hold, it may also hold with its output in the outermost memory as well.
bool may_spill(const Problem& problem, const Nest& nest, const Route& route) {
  bool is_complete = true;
  const auto with_home_in = [&](int memory) {
    std::vector<Anchor> anchors(nest.operands.size());
    anchors[nest.output].component = memory;
    return list_holdings(nest, route, anchors, kMostHoldingsToCompare, is_complete);
  };
  const std::vector<Held> spilled = with_home_in(problem.top);
  for (Held& held : with_home_in(problem.buffer)) {
    held[problem.top] |= bit(nest.output);
    if (std::ranges::find(spilled, held) == spilled.end()) return false;
  }
  return is_complete && route.level_of(problem.buffer) == 1;
}

/// Loops that the reader opened get the writer's names for their variables.
bool names_ranks_alike(const Einsum& writer, const Operand& output, const Einsum& reader) {
  const Projection& read =
      std::ranges::find(reader.operands, output.tensor, &Operand::tensor)->projections[0];
  return std::ranges::equal(output.projections[0], read,
                            [&](const IndexExpression& a, const IndexExpression& b) {
                              return a.str(writer.variables) == b.str(reader.variables);
                            });
}

double most_leak_power(const Nest& nest) {
  double power = 0;
  for (const ComponentModel& model : nest.model->components) power += model.leak_power.value_or(0);
  for (const DimensionModel& model : nest.model->dimensions)
    power *= static_cast<double>(model.fanout) * std::max(1.0, model.usage_scale);
  return power;
}

}  // namespace

std::optional<Score> spill_cost(const Problem& problem, const Goal& goal, int einsum) {
  const Nest& nest = problem.nest(einsum);
  const Einsum& writer = problem.workload.einsums[einsum];
  const Operand& output = writer.operands[nest.output];
  const TensorFacts& tensor = problem.tensors[output.tensor];
  const std::vector<Route>& routes = problem.routes[problem.nest_of[einsum]];
  if (!problem.inexact.empty() || goal.buffer_pool >= 0 || writer.is_copy || problem.buffer < 0 ||
      routes.empty() || problem.is_in_fanout(problem.buffer) || !problem.sharing.is_roomy[problem.top] ||
      tensor.users.size() != 2 ||
      !names_ranks_alike(writer, output, problem.workload.einsums[tensor.users[1]]) ||
      !has_only_holding_rules(*nest.rules) ||
      !std::ranges::all_of(routes, [&](const Route& route) { return may_spill(problem, nest, route); }))
    return std::nullopt;

  const auto model = [&](int level) -> const ComponentModel& {
    return nest.model->components[routes[0].levels[level]];
  };
  const bool is_filled = !model(0).skip_initial_output_write || !model(1).skip_initial_output_write;
  const double values = nest.operands[nest.output].size(nest.extents);
  double energy = 0;
  double latency = 0;
  for (const int level : {0, 1}) {
    std::array<double, 2> calls{};
    for (const int action : {kRead, kWrite}) {
      const ActionRatio& ratio = model(level).operands[nest.output].ratios[action];
      const bool is_drain = action == (level == 0 ? kWrite : kRead);
      if (is_drain || is_filled)
        calls[action] = values * ratio.actions / ratio.values * model(level).actions_scale;
      energy += calls[action] * model(level).energy[action].value_or(0);
    }
    latency = std::max(latency, routes[0].timers[level].seconds(calls[kRead], calls[kWrite], 1));
  }
  const auto repeats = static_cast<double>(writer.instances);
  return goal.score((energy + most_leak_power(nest) * latency) * repeats, latency * repeats);
}

}  // namespace polyfuse::mapper
