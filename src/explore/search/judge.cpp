#include "explore/search/judge.h"

#include "cost/actions.h"
#include "polyfuse/codegen/emit.h"
#include "polyfuse/driver/driver.h"

namespace polyfuse::mapper {

std::optional<Evaluation> evaluate_if_valid(const Spec& spec) {
  try {
    Evaluation evaluation = evaluate(spec);
    if (evaluation.fits && evaluation.constraint_violations.empty()) return evaluation;
  } catch (const InputError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

std::optional<Candidate> Judge::pass(Mapping&& mapping) {
  Mapping& own = spec_.mapping.emplace(std::move(mapping));
  const std::optional<Evaluation> evaluation = evaluate_if_valid(spec_);
  if (!evaluation) return std::nullopt;
  const Architecture& architecture = spec_.architecture.value();
  try {
    if (architecture.is_gpu()) emit(spec_, *evaluation, Target::Cuda, "search");
  } catch (const InputError& error) {
    refusal_ = error.what();
    return std::nullopt;
  }
  Candidate candidate{std::move(own), evaluation->energy.value_or(0), evaluation->latency.value_or(0)};
  const int top = evaluation->memories[0].component;
  if (evaluation->memories.size() > 1) candidate.buffer_bits = evaluation->memories[1].peak_bits.to_double();
  for (const EinsumCounts& counts : evaluation->counts.einsums) {
    for (const Traffic& traffic : counts.traffic) {
      if (traffic.component != top) continue;
      const OperandModel& model =
          cost::operand_model(spec_.workload.einsums[counts.einsum],
                              architecture.models[counts.einsum].components[top], traffic.tensor);
      candidate.traffic_bits += (traffic.total[kRead] + traffic.total[kWrite]).to_double() *
                                static_cast<double>(model.bits_per_value);
    }
  }
  return candidate;
}

}  // namespace polyfuse::mapper
