#include "explore/explain/story.h"

#include <algorithm>
#include <map>

#include "cost/actions.h"
#include "cost/einsum_cost.h"

namespace polyfuse::explained {
namespace {

Bound bound_of(const Spec& spec, const Evaluation& evaluation, int turn) {
  const EinsumCounts& counts = evaluation.counts.einsums[turn];
  const EinsumCost& priced = evaluation.einsums[turn];
  const ArchitectureModel& model = spec.architecture.value().models[counts.einsum];
  Bound bound{turn};
  for (const FanoutUse& use : counts.fanouts)
    bound.compute_instances *= static_cast<double>(model.dimensions[use.dimension].fanout);
  if (priced.bottleneck < 0) return bound;

  double next_longest = 0;
  for (int component = 0; component < std::ssize(priced.components); ++component) {
    const double latency = priced.components[component].latency.value_or(0);
    if (component == priced.bottleneck || latency <= next_longest) continue;
    next_longest = latency;
    bound.runner_up = component;
  }
  double all = 0;
  double most = 0;
  for (const Traffic& traffic : counts.traffic) {
    if (traffic.component != priced.bottleneck) continue;
    const OperandModel& operand = cost::operand_model(spec.workload.einsums[counts.einsum],
                                                      model.components[traffic.component], traffic.tensor);
    double actions = 0;
    for (const int action : {kRead, kWrite})
      actions += cost::to_actions(traffic.busiest[action], operand.ratios[action], 1).value;
    all += actions;
    if (actions <= most) continue;
    most = actions;
    bound.tensor = traffic.tensor;
  }
  if (all > 0) bound.tensor_share = most / all;
  return bound;
}

std::vector<EnergyShare> share_energy(const Explanation& explanation, const Selection& selection) {
  std::map<std::tuple<int, int, Expense>, Cost> sums;
  const auto add = [&](int component, int tensor, Expense expense, const Cost& energy) {
    if (energy != 0.0 && selection.has_component(component))
      cost::accumulate(sums.try_emplace({component, tensor, expense}, 0.0).first->second, energy);
  };
  for (const Account& account : explanation.accounts)
    add(account.component, account.tensor, account.action == kRead ? Expense::Read : Expense::Write,
        account.energy);
  const Evaluation& evaluation = explanation.evaluation;
  for (std::size_t turn = 0; turn < evaluation.einsums.size(); ++turn) {
    const EinsumCounts& counts = evaluation.counts.einsums[turn];
    if (selection.tensor >= 0 || !selection.has_einsum(counts.einsum)) continue;
    const std::vector<ComponentCost>& components = evaluation.einsums[turn].components;
    add(counts.component, -1, Expense::Compute, components[counts.component].dynamic_energy);
    for (int component = 0; component < std::ssize(components); ++component)
      add(component, -1, Expense::Leakage, components[component].leakage_energy);
  }
  std::vector<EnergyShare> shares;
  shares.reserve(sums.size());
  for (const auto& [key, energy] : sums)
    shares.push_back({std::get<0>(key), std::get<1>(key), std::get<2>(key), energy});
  std::ranges::stable_sort(shares, std::greater(), &EnergyShare::energy);
  return shares;
}

bool is_outermost_memory(const Architecture& architecture, int component) {
  for (int outer = architecture.components[component].outer; outer >= 0;
       outer = architecture.components[outer].outer) {
    if (architecture.components[outer].kind == ComponentKind::Memory) return false;
  }
  return true;
}

class CompulsoryTraffic {
 public:
  explicit CompulsoryTraffic(const analysis::Tiling& tiling) : tiling_(tiling), tree_(tiling.tree()) {}

  /// The least that the tensor's home can move: an input is read once, and a result written once.
  Count minimum(int tensor) const {
    const analysis::TensorNode& node = tree_.tensors[tensor];
    std::vector<analysis::Use> uses;
    if (is_given(tensor)) {
      std::ranges::copy_if(node.readers, std::back_inserter(uses),
                           [&](analysis::Use use) { return !renames(use.einsum); });
    } else if (node.readers.empty() && !tree_.einsums[node.writer].einsum->is_copy) {
      uses.push_back({node.writer, tree_.einsums[node.writer].output});
    }
    if (uses.empty()) return 0;
    Index instances = kMaxIndex;
    for (const analysis::Use use : uses)
      instances = std::min(instances, tree_.einsums[use.einsum].einsum->instances);
    return tiling_.touched(uses, 0).count() * instances;
  }

  int home_component(int tensor) const {
    return tree_.holders[tree_.tensors[tensor].home].storage->component;
  }

 private:
  int copied_tensor(int copy) const { return tree_.operand({copy, 1 - tree_.einsums[copy].output}).tensor; }

  /// Whether an einsum is a copy within one component, which moves nothing.
  bool renames(int einsum) const {
    const analysis::EinsumNode& node = tree_.einsums[einsum];
    return node.einsum->is_copy && home_component(copied_tensor(einsum)) ==
                                       home_component(tree_.operand({einsum, node.output}).tensor);
  }

  /// Whether a tensor is an input of the workload, under any name.
  bool is_given(int tensor) const {
    const int writer = tree_.tensors[tensor].writer;
    return writer < 0 || (renames(writer) && is_given(copied_tensor(writer)));
  }

  const analysis::Tiling& tiling_;
  const analysis::Tree& tree_;
};

std::vector<Compulsory> compare_with_compulsory(const analysis::Tiling& tiling, const Counts& counts,
                                                const Selection& selection) {
  const analysis::Tree& tree = tiling.tree();
  const CompulsoryTraffic compulsory(tiling);
  std::map<std::pair<int, int>, Count> moved;
  for (const EinsumCounts& einsum : counts.einsums) {
    for (const Traffic& traffic : einsum.traffic) {
      if (selection.has_component(traffic.component) &&
          selection.has_tensor(tree.spec->workload, traffic.tensor) &&
          tree.architecture->components[traffic.component].kind == ComponentKind::Memory &&
          is_outermost_memory(*tree.architecture, traffic.component))
        moved[{traffic.component, traffic.tensor}] += traffic.total[kRead] + traffic.total[kWrite];
    }
  }
  std::vector<Compulsory> rows;
  for (const auto& [key, values] : moved) {
    const auto [component, tensor] = key;
    if (values == 0) continue;
    rows.push_back({component, tensor, values,
                    compulsory.home_component(tensor) == component ? compulsory.minimum(tensor) : 0});
  }
  std::ranges::stable_sort(rows, std::greater(), [](const Compulsory& row) {
    return row.moved.to_double() - row.minimum.to_double();
  });
  return rows;
}

}  // namespace

void tell_story(const analysis::Tiling& tiling, const Selection& selection, Explanation& explanation) {
  const Evaluation& evaluation = explanation.evaluation;
  for (int turn = 0; turn < std::ssize(evaluation.einsums); ++turn) {
    if (selection.has_einsum(evaluation.counts.einsums[turn].einsum))
      explanation.bounds.push_back(bound_of(*tiling.tree().spec, evaluation, turn));
  }
  std::ranges::stable_sort(explanation.bounds, std::greater(),
                           [&](const Bound& bound) { return evaluation.einsums[bound.turn].latency; });

  for (int memory = 0; memory < std::ssize(evaluation.memories); ++memory) {
    const MemoryUse& use = evaluation.memories[memory];
    if (!use.shares.empty() && selection.has_component(use.component)) explanation.memories.push_back(memory);
  }
  std::ranges::stable_sort(explanation.memories, std::greater(),
                           [&](int memory) { return evaluation.memories[memory].usage; });

  explanation.energy = share_energy(explanation, selection);
  // The minimum belongs to the whole workload, since einsums can share an input.
  if (selection.einsum < 0)
    explanation.compulsory = compare_with_compulsory(tiling, evaluation.counts, selection);
}

}  // namespace polyfuse::explained
