#include "engines/features.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace polyfuse::testing {
namespace {

using Features = std::map<std::string, bool>;

const Operand& output_of(const Einsum& einsum) {
  return *std::ranges::find(einsum.operands, true, &Operand::is_output);
}

bool is_window(const IndexExpression& index) {
  return std::popcount(index.variables()) > 1;
}

/// In a window, the variable that indexes the output is its position and the other is its tap.
bool has_scaled(const Einsum& einsum, const IndexExpression& index, bool position) {
  std::uint64_t positions = 0;
  for (const IndexExpression& written : output_of(einsum).projections.front())
    positions |= written.variables();
  return is_window(index) && std::ranges::any_of(index.terms, [&](const IndexExpression::Term& term) {
           return term.coefficient > 1 && ((positions >> term.variable & 1U) != 0) == position;
         });
}

/// A remainder is held as a difference with a quotient.
bool has_quotient(const IndexExpression& index, bool remainder) {
  return std::ranges::any_of(
      index.quotients, [&](const Quotient& quotient) { return (quotient.coefficient < 0) == remainder; });
}

void add_accesses(const Workload& workload, Features& features) {
  std::vector<bool> is_written(workload.tensors.size());
  for (const Einsum& einsum : workload.einsums) {
    is_written[output_of(einsum).tensor] = true;
    for (const Operand& operand : einsum.operands) {
      features["stated padding of an input"] |= !operand.padded_sizes.empty() && !is_written[operand.tensor];
      features["stated padding of an intermediate"] |=
          !operand.padded_sizes.empty() && is_written[operand.tensor];
      for (const IndexExpression& index : operand.projections.front()) {
        features["stride"] |= has_scaled(einsum, index, true);
        features["dilation"] |= has_scaled(einsum, index, false);
        features["quotient"] |= has_quotient(index, false);
        features["remainder"] |= has_quotient(index, true);
      }
    }
  }
}

/// The stencils that lead up to a tensor, each with a window on every rank of its first input.
struct StencilChain {
  int length = 0;
  bool downsamples = false;
  bool upsamples = false;
};

void add_stencil_chains(const Workload& workload, Features& features) {
  std::vector<StencilChain> by_tensor(workload.tensors.size());
  for (const Einsum& einsum : workload.einsums) {
    const Operand& input = *std::ranges::find(einsum.operands, false, &Operand::is_output);
    const Projection& indices = input.projections.front();
    StencilChain& chain = by_tensor[output_of(einsum).tensor];
    if (std::ranges::all_of(indices, is_window)) {
      chain = by_tensor[input.tensor];
      ++chain.length;
      chain.downsamples |= has_scaled(einsum, indices.front(), true);
      chain.upsamples |= has_quotient(indices.front(), false);
    }
    for (const std::size_t ranks : {1, 2}) {
      const bool matches = indices.size() == ranks;
      features[fmt::format("{}-D chain of five stencils", ranks)] |= matches && chain.length == 5;
      features[fmt::format("{}-D chain with up- and downsampling", ranks)] |=
          matches && chain.upsamples && chain.downsamples;
    }
  }
}

}  // namespace

Features features_of(const Spec& spec, const Counts& counts) {
  Features features;
  add_accesses(spec.workload, features);
  add_stencil_chains(spec.workload, features);
  const std::vector<PipelineCounts>& pipelines = counts.pipelines;
  features["pipeline with several arrivals"] =
      std::ranges::any_of(pipelines, [](const PipelineCounts& pipeline) { return pipeline.arrivals > 1; });
  features["nested pipelines"] =
      std::ranges::adjacent_find(pipelines, [](const PipelineCounts& outer, const PipelineCounts& inner) {
        return inner.bounds.front() < outer.bounds.back();
      }) != pipelines.end();
  for (const HolderCounts& holder : counts.holders) {
    features["tiles in flight"] |= holder.stages > 1;
    features["buffers"] |= holder.buffers > 1;
  }
  for (const EinsumCounts& einsum : counts.einsums) features["recomputation"] |= einsum.recomputes > 0;
  return features;
}

}  // namespace polyfuse::testing
