#include "polyfuse/analysis/workload_size.h"

#include <optional>

#include "analysis/space.h"
#include "poly/work.h"

namespace polyfuse {

WorkloadSize measure_workload(const Workload& workload) {
  using namespace analysis;
  const std::vector<int> writer = writers(workload);
  WorkloadSize size;
  std::vector<std::optional<poly::Relation>> elements(workload.tensors.size());
  const poly::Allowance allowance(workload.einsums.size());
  for (const Einsum& einsum : workload.einsums) {
    within_limits(einsum.location, "einsum", einsum.name, [&] {
      std::vector<Range> ranges = variable_ranges(einsum);
      const poly::Relation space = iteration_space(einsum, ranges, Arithmetic::Factored);
      size.einsums.push_back({space.count(), std::move(ranges)});
      for (const Operand& operand : einsum.operands) {
        if (!operand.is_output && writer[operand.tensor] >= 0) continue;
        std::optional<poly::Relation>& known = elements[operand.tensor];
        const poly::Relation image = touched(space, operand, 0);
        known = known ? known->intersect(image) : image;
      }
    });
  }
  for (std::size_t number = 0; number < elements.size(); ++number) {
    const Tensor& tensor = workload.tensors[number];
    size.elements.push_back(within_limits(tensor.location, "tensor", tensor.name, [&] {
      return elements[number].value_or(poly::Relation()).count();
    }));
  }
  return size;
}

}  // namespace polyfuse
