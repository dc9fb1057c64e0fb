#include "codegen/lower/operation.h"

#include "codegen/lower/build_ir.h"
#include "codegen/lower/decoding.h"
#include "codegen/lower/values.h"

namespace polyfuse::codegen {
namespace {

class Operation {
 public:
  Operation(Site& site, int einsum, const Binding& point, ir::Body& body, std::vector<Access>& accesses)
      : site_(site),
        flow_(site.flow),
        number_(einsum),
        node_(flow_.tree.einsums[einsum]),
        einsum_(*node_.einsum),
        point_(point),
        body_(body),
        accesses_(accesses) {}

  ir::Expr term() {
    std::map<int, std::vector<ir::Expr>> inputs;
    for (int operand = 0; operand < std::ssize(einsum_.operands); ++operand) {
      if (operand != node_.output && flow_.is_direct({number_, operand})) inputs[operand] = read(operand);
    }
    for (int operand = 0; operand < std::ssize(einsum_.operands); ++operand) {
      if (tensor(operand).quantization && !inputs.contains(operand))
        inputs[operand] = decode(operand, inputs);
    }
    const auto leaf = [&](const Term& term) {
      return term.kind == Term::Kind::Variable ? site_.scope.expression(point_.at(term.variable))
                                               : inputs[term.access.operand][term.access.projection];
    };
    const ElementType type = arithmetic_type(element_type(tensor(node_.output)));
    return value_of(flow_.arithmetic(number_), type, leaf);
  }

 private:
  bool is_registers(int holder) const { return flow_.holders()[holder].is_registers(); }

  /// From its holder, or the zero of stated padding.
  ir::Expr fetch(int operand, const std::vector<Form>& indices) {
    const int holder = flow_.innermost({number_, operand});
    const std::vector<Index>& sizes = einsum_.operands[operand].padded_sizes;
    Clause inside;
    for (std::size_t rank = 0; rank < sizes.size(); ++rank) {
      if (sizes[rank] > 0) inside.push_back(Points::between(indices[rank], {0, sizes[rank] - 1}));
    }
    const Guard guard = site_.scope.guard(inside);
    ir::Expr zero = ir::integer(0, ir::value_type(site_.buffer(holder).type));
    const bool holds_any =
        site_.buffer(holder).memory == GpuMemory::Global || !flow_.holders()[holder].tiles.is_empty();
    if (!guard.is_possible || !holds_any) return zero;
    const Scope::Level level(site_.scope);
    for (const Points& edges : inside) site_.scope.assume(edges);
    site_.note(accesses_, holder, false, false);
    const ir::Expr value = site_.read(holder, indices);
    return guard.test ? ir::select(*guard.test, value, zero) : value;
  }

  /// Registers hold reals as f32, so what was made in them has not been rounded to its own type yet.
  ir::Expr rounded(int operand, ir::Expr value) const {
    for (int holder = flow_.innermost({number_, operand}); holder >= 0 && is_registers(holder);
         holder = flow_.holders()[holder].parent) {
      if (flow_.holders()[holder].has_producer)
        return ir::converted(std::move(value), element_type(tensor(operand)));
    }
    return value;
  }

  /// The values of an input's projections. An operation reads each different element once.
  std::vector<ir::Expr> read(int operand) {
    const std::vector<Projection>& projections = einsum_.operands[operand].projections;
    const bool is_free = is_registers(flow_.innermost({number_, operand}));
    const auto reads = std::count_if(einsum_.reads.begin(), einsum_.reads.end(),
                                     [&](const OperandAccess& access) { return access.operand == operand; });
    std::vector<ir::Expr> values;
    for (const Projection& projection : projections) {
      const std::vector<Form> indices = element_at(projection, point_);
      ir::Expr value = rounded(operand, fetch(operand, indices));
      for (std::size_t earlier = 0; earlier < values.size() && !is_free; ++earlier) {
        const std::vector<Form> other = element_at(projections[earlier], point_);
        Clause same;
        for (std::size_t rank = 0; rank < indices.size(); ++rank)
          same.emplace_back(Test{indices[rank] - other[rank], true});
        const Guard guard = site_.scope.guard(same);
        if (guard.is_possible)
          value = guard.test ? ir::select(*guard.test, values[earlier], value) : values[earlier];
      }
      const bool is_inline = is_free || reads == 1;
      values.push_back(is_inline ? value : site_.scope.define(tensor(operand).name + "_value", value, body_));
    }
    return values;
  }

  /// The values of a quantized input's projections, from those that were read of its parts.
  std::vector<ir::Expr> decode(int operand, const std::map<int, std::vector<ir::Expr>>& inputs) const {
    const Quantization& scheme = *tensor(operand).quantization;
    std::vector<ir::Expr> values;
    for (const Projection& projection : einsum_.operands[operand].projections) {
      const auto read_of = [&](int part) {
        const auto own = std::ranges::find(einsum_.operands, part, &Operand::tensor);
        const auto place = std::ranges::find(own->projections, scheme.project(part, projection));
        return inputs.at(static_cast<int>(own - einsum_.operands.begin()))[place - own->projections.begin()];
      };
      values.push_back(decoded(site_.scope, tensor(operand), element_at(projection, point_),
                               read_of(scheme.words), read_of(scheme.scales)));
    }
    return values;
  }

  const Tensor& tensor(int operand) const { return flow_.tensor(einsum_.operands[operand].tensor); }

  Site& site_;
  const Dataflow& flow_;
  int number_;
  const analysis::EinsumNode& node_;
  const Einsum& einsum_;
  const Binding& point_;
  ir::Body& body_;
  std::vector<Access>& accesses_;
};

}  // namespace

std::vector<Form> element_at(const Projection& projection, const Binding& point) {
  std::vector<Form> indices;
  for (const IndexExpression& index : projection) indices.push_back(substituted(index, point));
  return indices;
}

ir::Expr term_at(Site& site, int einsum, const Binding& point, ir::Body& body,
                 std::vector<Access>& accesses) {
  return Operation(site, einsum, point, body, accesses).term();
}

}  // namespace polyfuse::codegen
