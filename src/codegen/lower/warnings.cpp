#include "codegen/lower/warnings.h"

#include <fmt/core.h>

namespace polyfuse::codegen {
namespace {

void warn_of_rounded_sums(const Dataflow& flow, ir::Program& program) {
  for (int einsum = 0; einsum < std::ssize(flow.tree.einsums); ++einsum) {
    const Holder* holder = &flow.holders()[flow.innermost(flow.output(einsum))];
    const Tensor& tensor = flow.tensor(holder->tensor);
    const ElementTraits& type = traits(element_type(tensor));
    if (!type.is_real || type.bytes == 4 || flow.tree.einsums[einsum].einsum->reduction != Reduction::Sum)
      continue;
    while (holder->is_registers() &&
           !holder->fills.intersect(holder->drains.keep(holder->node->instance)).is_empty())
      holder = &flow.holders()[holder->parent];
    if (holder->is_registers() || !flow.reduces(einsum)) continue;
    program.warnings.push_back(holder->location().prefix(fmt::format(
        "partial sums of tensor '{}' are rounded to {} here each time that they are stored; hold it in "
        "registers above the loops that reduce it, and they stay f32",
        tensor.name, type.name)));
  }
}

}  // namespace

void add_warnings(const Dataflow& flow, ir::Program& program) {
  warn_of_rounded_sums(flow, program);
}

}  // namespace polyfuse::codegen
