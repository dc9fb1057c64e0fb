#include "cost/mapping_warnings.h"

#include <fmt/format.h>

#include "cost/actions.h"
#include "polyfuse/spec/quantization.h"

namespace polyfuse::cost {
namespace {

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
        fmt::format("no einsum beneath this node uses '{}', copies aside, so '{}' holds none of it here",
                    workload.tensors[holder.tensor].name, architecture.components[holder.component].name)));
  }
}

void warn_of_packed_widths(const Workload& workload, const Architecture& architecture,
                           Evaluation& evaluation) {
  for (const HolderCounts& holder : evaluation.counts.holders) {
    const int whole = workload.tensors[holder.tensor].part_of;
    if (whole < 0 || holder.einsums.empty()) continue;
    const Tensor& tensor = workload.tensors[whole];
    const int einsum = holder.einsums.front();
    const OperandModel& model = operand_model(
        workload.einsums[einsum], architecture.models[einsum].components[holder.component], whole);
    if (holder.tensor != tensor.quantization->words || model.bits_per_value == tensor.bits_per_value)
      continue;
    evaluation.warnings.push_back(holder.location.prefix(
        fmt::format("'{}' is packed here, so the 'bits_per_value' that '{}' has for it does not apply",
                    tensor.name, architecture.components[holder.component].name)));
  }
}

/// Finds data that moves without being charged.
class FreeMoves {
 public:
  FreeMoves(const Spec& spec, std::vector<std::string>& warnings)
      : workload_(spec.workload),
        components_(spec.architecture.value().components),
        warnings_(warnings),
        has_source_(workload_.tensors.size()) {
    for (const Einsum& einsum : workload_.einsums) {
      for (const Operand& operand : einsum.operands) {
        if (operand.is_output) has_source_[operand.tensor] = true;
      }
    }
  }

  void visit(const Chain& chain, bool under_loop) {
    const std::size_t outer_tolls = tolls_.size();
    for (const auto& node : chain.nodes) {
      if (const Storage* storage = std::get_if<Storage>(&node)) {
        visit(*storage, under_loop);
      } else if (const Loop* loop = std::get_if<Loop>(&node)) {
        under_loop = under_loop || !loop->is_spatial();
      }
    }
    if (chain.compute && workload_.einsums[chain.compute->einsum].is_copy)
      visit_copy(workload_.einsums[chain.compute->einsum]);
    for (const Chain& branch : chain.branches) visit(branch, under_loop);
    tolls_.resize(outer_tolls);
  }

 private:
  void visit(const Storage& storage, bool under_loop) {
    if (components_[storage.component].kind == ComponentKind::Toll) tolls_.push_back(&storage);
    if (has_source_[storage.tensor]) return;
    has_source_[storage.tensor] = true;
    int outer = components_[storage.component].outer;
    while (outer >= 0 && components_[outer].kind != ComponentKind::Memory) outer = components_[outer].outer;
    if (!under_loop || outer < 0) return;
    warnings_.push_back(storage.location.prefix(fmt::format(
        "the input '{}' has its home below a loop, so each of its tiles appears in '{}' for free; "
        "hold it in '{}' too, to count fetching them",
        workload_.tensors[storage.tensor].name, components_[storage.component].name,
        components_[outer].name)));
  }

  void visit_copy(const Einsum& copy) {
    for (const Storage* toll : tolls_) {
      if (toll->tensor != copy.operands[0].tensor && toll->tensor != copy.operands[1].tensor) continue;
      warnings_.push_back(toll->location.prefix(
          fmt::format("the copy '{}' moves data straight from home to home, so '{}' charges nothing for it",
                      copy.name, components_[toll->component].name)));
    }
  }

  const Workload& workload_;
  const std::vector<Component>& components_;
  std::vector<std::string>& warnings_;
  std::vector<bool> has_source_;  // By tensor: a writer, or a home met already.
  std::vector<const Storage*> tolls_;
};

}  // namespace

void warn_of_mapping(const Spec& spec, Evaluation& evaluation) {
  warn_of_padding(spec.workload, evaluation);
  warn_of_unused_holders(spec.workload, spec.architecture.value(), evaluation);
  warn_of_packed_widths(spec.workload, spec.architecture.value(), evaluation);
  if (spec.mapping) FreeMoves(spec, evaluation.warnings).visit(spec.mapping->root, false);
}

}  // namespace polyfuse::cost
