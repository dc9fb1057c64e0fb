#include "codegen/lower/compute.h"

#include "analysis/holding.h"
#include "codegen/lower/build_ir.h"
#include "codegen/lower/operation.h"
#include "codegen/lower/values.h"
#include "polyfuse/spec/constraints.h"

namespace polyfuse::codegen {
namespace {

using poly::before;

class Leaf {
 public:
  Leaf(Site& site, int einsum)
      : site_(site),
        flow_(site.flow),
        number_(einsum),
        node_(flow_.tree.einsums[einsum]),
        einsum_(*node_.einsum),
        nest_(site.scope, site.binding(einsum)) {}

  Code run() && {
    const Relation& operations = flow_.operations(number_);
    if (operations.is_empty()) return {};
    const Domain all(operations);
    Domain unguarded = all;
    for (const Points& worker : site_.threads.workers(number_)) nest_.require(worker);
    nest_.require_bound(unguarded);
    // Variables that the written loops have fixed come first, so that one guard serves them all.
    for (const bool is_loop : {false, true}) {
      for (int variable = 0; variable < std::ssize(einsum_.variables) && !nest_.is_dead(); ++variable) {
        if (point_.contains(variable)) continue;
        const Points around = all.around(axis_variable(variable));
        const std::optional<Form> value = is_loop ? iterate(around, variable) : fixed_value(around, variable);
        if (!value) continue;
        point_[variable] = *value;
        nest_.bind(axis_variable(variable), *value);
        site_.scope.name(einsum_.variables[variable], *value, nest_.body());
        if (is_loop) nest_.require_bound(unguarded);
      }
      nest_.require_bound(unguarded);
    }
    if (nest_.is_dead()) return {};
    operate();
    return plain_code(nest_.finish(), accesses_);
  }

 private:
  bool is_registers(int holder) const { return flow_.holders()[holder].is_registers(); }

  bool indexes_registers(int variable) const {
    for (int operand = 0; operand < std::ssize(einsum_.operands); ++operand) {
      if (is_registers(flow_.innermost({number_, operand})) &&
          poly::has(indexing_variables(einsum_.operands[operand]), variable))
        return true;
    }
    return false;
  }

  std::optional<Form> fixed_value(const Points& around, int number) const {
    const int id = axis_variable(number);
    const Points values = by_keys(around, id);
    if (!values.is_convex()) return std::nullopt;
    const std::vector<std::vector<Test>> tests = values.tests();
    for (const Test& test : tests[0]) {
      const Index scale = coefficient(test.value, id);
      if (test.is_equality && std::abs(scale) == 1)
        return substituted(variable(id) - scale * test.value, nest_.binding());
    }
    return std::nullopt;
  }

  /// Opens the implied loop over a variable, and gives its value.
  Form iterate(const Points& around, int number) {
    const int id = axis_variable(number);
    const std::string& name = einsum_.variables[number];
    const bool needs_constants = indexes_registers(number);
    // A window that moved with other variables would index registers with them.
    Variables outer = around.variables();
    std::erase_if(outer, [&](int other) { return !nest_.binding().contains(other); });
    if (needs_constants) outer = keys_of(around);
    const Points values = around.projected(united(outer, {id}));
    if (!needs_constants && values.is_convex()) {
      const Points busy = values.projected(outer);
      if (busy.is_convex()) nest_.require(busy.substituted(nest_.binding()));
      Binding binding = nest_.binding();
      binding[id] = variable(kUnbound);
      return nest_.cover(name, values.substituted(binding));
    }

    const Form likely = flow_.slopes.of(number_, variable(number)).steps;
    const Window window =
        fit_window(values, id, {.likely_origins = {likely}, .prefers_likely = needs_constants});
    const bool is_unrolled =
        needs_constants && site_.may_unroll(checked_multiply(nest_.copies(), window.slots()));
    const Form origin = place(site_.scope, window, nest_.binding(), name + "_first", nest_.body());
    return nest_.scan(name, window, origin, is_unrolled);
  }

  /// Written loops -> the operations that are the first to write their element, and so read nothing back.
  Relation first_writes() const {
    const analysis::Trace silent(flow_.tree, nullptr);
    const Relation first =
        analysis::leaf_exchange(flow_.tiling(), flow_.output(number_), silent).fills.removed;
    const Keys implied = node_.time & ~before(node_.depth());
    return flow_.tiling().operations(number_, poly::kAll).intersect(first.visits(poly::kAll)).keep(~implied);
  }

  void operate() {
    ir::Expr value = term_at(site_, number_, point_, nest_.body(), accesses_);
    const int holder = flow_.innermost(flow_.output(number_));
    const ir::Expr address =
        site_.address(holder, element_at(einsum_.operands[node_.output].projections[0], point_));
    site_.note(accesses_, holder, true, true);
    if (flow_.reduces(number_)) {
      // Registers are started when their visit begins; in memory that would be a write too many.
      const Guard is_first = is_registers(holder)
                                 ? Guard{false}
                                 : guard_of(site_.scope, Domain(first_writes()), nest_.binding());
      if (is_first.test) value = site_.scope.define("term", value, nest_.body());
      const ir::Expr later = reduced(einsum_.reduction, site_.load(holder, address), value);
      value = !is_first.is_possible ? later
              : is_first.test       ? ir::select(*is_first.test, value, later)
                                    : value;
    }
    nest_.body().push_back(site_.store(holder, address, std::move(value)));
  }

  Site& site_;
  const Dataflow& flow_;
  int number_;
  const analysis::EinsumNode& node_;
  const Einsum& einsum_;
  Nest nest_;
  Binding point_;  // The einsum's variables.
  std::vector<Access> accesses_;
};

}  // namespace

Code compute(Site& site, int einsum) {
  return Leaf(site, einsum).run();
}

}  // namespace polyfuse::codegen
