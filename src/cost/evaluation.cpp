#include "polyfuse/cost/evaluation.h"

#include <fmt/format.h>

#include <cmath>

#include "cost/einsum_cost.h"
#include "cost/leakage.h"
#include "cost/occupancy.h"
#include "cost/pipeline_leakage.h"
#include "cost/timeline.h"

namespace polyfuse {
namespace {

void add_up(const Architecture& architecture, Evaluation& evaluation) {
  evaluation.components.resize(architecture.components.size());
  for (const EinsumCost& einsum : evaluation.einsums) {
    cost::accumulate(evaluation.energy, einsum.energy);
    for (std::size_t component = 0; component < einsum.components.size(); ++component) {
      ComponentCost& total = evaluation.components[component];
      const ComponentCost& part = einsum.components[component];
      cost::accumulate(total.dynamic_energy, part.dynamic_energy);
      cost::accumulate(total.leakage_energy, part.leakage_energy);
      cost::accumulate(total.latency, part.latency);
      total.is_active |= part.is_active;
    }
  }
  if (std::isinf(evaluation.latency.value_or(0)) || std::isinf(evaluation.energy.value_or(0))) {
    throw InputError(architecture.location, "the total energy or latency is too large for a double");
  }
}

void warn_of_padding(const Workload& workload, Evaluation& evaluation) {
  for (const int padded : evaluation.counts.padded_tensors) {
    const Tensor& tensor = workload.tensors[padded];
    evaluation.warnings.push_back(tensor.location.prefix(
        fmt::format("a consumer reads elements of '{}' that its producer never writes; they are taken as "
                    "zero padding and counted like any other",
                    tensor.name)));
  }
}

void warn_of_unused_holders(const Workload& workload, const Architecture& architecture,
                            Evaluation& evaluation) {
  for (const HolderCounts& holder : evaluation.counts.holders) {
    if (!holder.einsums.empty()) continue;
    evaluation.warnings.push_back(holder.location.prefix(
        fmt::format("no einsum beneath this node uses '{}', so '{}' holds none of it here",
                    workload.tensors[holder.tensor].name, architecture.components[holder.component].name)));
  }
}

/// `settled` marks the tensors that an einsum writes or that have a home already.
void warn_of_free_inputs(const Spec& spec, const Chain& chain, bool under_loop, std::vector<bool>& settled,
                         Evaluation& evaluation) {
  const std::vector<Component>& components = spec.architecture->components;
  for (const auto& node : chain.nodes) {
    const Storage* storage = std::get_if<Storage>(&node);
    under_loop = under_loop || (storage == nullptr && !std::get<Loop>(node).is_spatial());
    if (storage == nullptr || settled[storage->tensor]) continue;
    settled[storage->tensor] = true;
    int outer = components[storage->component].outer;
    while (outer >= 0 && components[outer].kind != ComponentKind::Memory) outer = components[outer].outer;
    if (!under_loop || outer < 0) continue;
    evaluation.warnings.push_back(storage->location.prefix(fmt::format(
        "the input '{}' has its home below a loop, so each of its tiles appears in '{}' for free; "
        "hold it in '{}' too, to count fetching them",
        spec.workload.tensors[storage->tensor].name, components[storage->component].name,
        components[outer].name)));
  }
  for (const Chain& branch : chain.branches)
    warn_of_free_inputs(spec, branch, under_loop, settled, evaluation);
}

void warn_of_free_inputs(const Spec& spec, Evaluation& evaluation) {
  std::vector<bool> written(spec.workload.tensors.size());
  for (const Einsum& einsum : spec.workload.einsums) {
    for (const Operand& operand : einsum.operands)
      written[operand.tensor] = written[operand.tensor] || operand.is_output;
  }
  if (spec.mapping) warn_of_free_inputs(spec, spec.mapping->root, false, written, evaluation);
}

/// The joules that charging every powered instance of a component would add.
double uncharged_leakage(const Architecture& architecture, const Evaluation& evaluation, int component) {
  double joules = 0;
  for (std::size_t turn = 0; turn < evaluation.einsums.size(); ++turn) {
    if (evaluation.einsums[turn].pipeline >= 0) continue;
    const auto [charged, powered] =
        cost::leaking_instances(architecture, evaluation.counts.einsums[turn], component);
    if (powered <= charged) continue;
    const double leakage = evaluation.einsums[turn].components[component].leakage_energy.value_or(0);
    joules += leakage * (powered / charged - 1);
  }
  for (int pipeline = 0; pipeline < std::ssize(evaluation.pipelines); ++pipeline) {
    if (!cost::is_outermost(evaluation, pipeline)) continue;
    const auto leakage_of = [&](double cost::LeakingInstances::*instances) {
      return cost::pipeline_leakage(architecture, evaluation, pipeline, component, instances).value_or(0);
    };
    joules += leakage_of(&cost::LeakingInstances::powered) - leakage_of(&cost::LeakingInstances::charged);
  }
  return joules;
}

/// The leakage that we charge follows AccelForge, which can be far below what the powered instances leak.
void warn_of_uncharged_leakage(const Architecture& architecture, Evaluation& evaluation) {
  std::vector<std::string_view> names;
  Location location;
  double uncharged = 0;
  for (int component = 0; component < std::ssize(architecture.components); ++component) {
    if (evaluation.components[component].leakage_energy.value_or(0) == 0) continue;
    const double joules = uncharged_leakage(architecture, evaluation, component);
    if (joules == 0) continue;
    if (names.empty()) location = architecture.components[component].location;
    names.emplace_back(architecture.components[component].name);
    uncharged += joules;
  }
  if (names.empty()) return;
  evaluation.warnings.push_back(location.prefix(fmt::format(
      "the leakage of '{}' is charged as AccelForge charges it, which leaves out a component's own fanout "
      "and divides by a power-gateable one; charging every powered instance would add {:.3g} J",
      fmt::join(names, "', '"), uncharged)));
}

}  // namespace

Evaluation price(const Spec& spec, Counts counts) {
  if (!spec.architecture) throw InternalError("counts cannot be priced without an architecture");
  const Architecture& architecture = *spec.architecture;
  Evaluation evaluation{.counts = std::move(counts), .warnings = spec.warnings};

  evaluation.einsums.reserve(evaluation.counts.einsums.size());
  for (const EinsumCounts& einsum : evaluation.counts.einsums) {
    evaluation.einsums.push_back(
        cost::price_einsum(spec.workload.einsums[einsum.einsum], architecture, einsum));
  }
  cost::lay_out_in_time(architecture, evaluation);
  cost::share_pipeline_leakage(architecture, evaluation);
  add_up(architecture, evaluation);
  cost::measure_occupancy(spec.workload, architecture, evaluation);

  warn_of_padding(spec.workload, evaluation);
  warn_of_unused_holders(spec.workload, architecture, evaluation);
  warn_of_free_inputs(spec, evaluation);
  warn_of_uncharged_leakage(architecture, evaluation);
  return evaluation;
}

}  // namespace polyfuse
