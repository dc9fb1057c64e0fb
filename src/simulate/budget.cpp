#include "simulate/budget.h"

#include <fmt/format.h>

#include "polyfuse/spec/interrupt.h"

namespace polyfuse::simulator {

void Budget::refuse(const Location& culprit) const {
  throw InputError(culprit, fmt::format("the design is too large to simulate: the limit is {} {}; shrink the "
                                        "workload, or use --engine auto, which gives the same counts",
                                        limit_, unit_));
}

OperationBudget::OperationBudget(const Workload& workload) {
  for (const Tensor& tensor : workload.tensors) {
    accesses_.emplace_back(kMaxAccesses, fmt::format("accesses to one tensor, here '{}', those of recomputed "
                                                     "operations included",
                                                     tensor.name));
  }
}

void OperationBudget::spend(const Einsum& einsum, std::uint64_t operations, const Location& culprit) {
  throw_if_interrupted();
  std::uint64_t accesses = 0;
  for (const Operand& operand : einsum.operands) accesses += operand.projections.size();
  operations_.spend(operations * ((accesses + kAccessesPerOperation - 1) / kAccessesPerOperation), culprit);
  for (const Operand& operand : einsum.operands) {
    accesses_[operand.tensor].spend(operations * operand.projections.size(), culprit);
  }
}

}  // namespace polyfuse::simulator
