#include "simulate/budget.h"

#include <fmt/format.h>

namespace polyfuse::simulator {

void Budget::refuse(const Location& culprit) const {
  throw InputError(culprit, fmt::format("the design is too large to simulate: the limit is {} {}; shrink the "
                                        "workload, or use --engine auto, which gives the same counts",
                                        limit_, unit_));
}

std::uint64_t operation_weight(const Einsum& einsum) {
  std::uint64_t accesses = 0;
  for (const Operand& operand : einsum.operands) accesses += operand.projections.size();
  return (accesses + kAccessesPerOperation - 1) / kAccessesPerOperation;
}

}  // namespace polyfuse::simulator
