#include "polyfuse/codegen/emit.h"

#include "codegen/costs/costs.h"
#include "codegen/lower/lower.h"
#include "codegen/print/print.h"
#include "poly/work.h"

namespace polyfuse {

Emission emit(const Spec& spec, const Evaluation& evaluation, Target target, const std::string& name) {
  constexpr double kWorkForKernels = 10;  // Every relation goes through isl, boxes too.
  const poly::Allowance allowance(spec.workload.einsums.size(), kWorkForKernels);
  try {
    const auto program = std::make_shared<ir::Program>(codegen::lower(spec, evaluation, target, name));
    codegen::predict_costs(*program);
    return codegen::print(program, target);
  } catch (const LimitError& error) {
    throw InputError(spec.mapping ? spec.mapping->location : spec.workload.location,
                     std::string("the mapping is too large for a kernel: ") + error.what());
  }
}

}  // namespace polyfuse
