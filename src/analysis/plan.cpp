#include "polyfuse/analysis/plan.h"

#include "analysis/constraint_check.h"
#include "analysis/legality.h"
#include "analysis/traffic.h"
#include "poly/work.h"

namespace polyfuse {
namespace {

/// Whole isl relations, and printed ones, are for checking the tuned path, and may take this many times as
/// long.
constexpr double kWorkForChecking = 40;

}  // namespace

struct Plan::Compiled {
  analysis::Tree tree;
  Sizes sizes;
};

Plan::Plan(const Spec& spec) {
  Sizes sizes;
  sizes.ranges.reserve(spec.workload.einsums.size());
  const poly::Allowance allowance(spec.workload.einsums.size());
  for (const Einsum& einsum : spec.workload.einsums) sizes.ranges.push_back(variable_ranges(einsum));
  analysis::Tree tree = analysis::compile_tree(spec);
  sizes.tiles.reserve(tree.loops.size());
  for (const analysis::LoopNode& node : tree.loops) sizes.tiles.push_back(node.loop->tile);
  compiled_ = std::make_unique<const Compiled>(Compiled{std::move(tree), std::move(sizes)});
}

Plan::Plan(Plan&&) noexcept = default;
Plan& Plan::operator=(Plan&&) noexcept = default;
Plan::~Plan() = default;

const Sizes& Plan::sizes() const {
  return compiled_->sizes;
}

Counts Plan::run(const Sizes& sizes, const RunOptions& options) const {
  const Sizes& own = compiled_->sizes;
  const auto same_length = [](const auto& a, const auto& b) { return a.size() == b.size(); };
  if (!same_length(sizes.tiles, own.tiles) ||
      !std::equal(sizes.ranges.begin(), sizes.ranges.end(), own.ranges.begin(), own.ranges.end(),
                  same_length)) {
    throw std::invalid_argument("the sizes do not have the shape of Plan::sizes()");
  }

  const bool is_tuned = options.arithmetic == Arithmetic::Factored && options.relations == nullptr;
  const poly::Allowance allowance(own.ranges.size(), is_tuned ? 1 : kWorkForChecking);
  const analysis::Trace trace(compiled_->tree, options.relations);
  analysis::Tiling tiling(compiled_->tree, sizes, options.arithmetic, trace);
  // Before counting, which takes for granted that every read finds its element.
  std::vector<int> padded = analysis::check_dataflow(tiling);
  Counts counts = analysis::count_traffic(std::move(tiling), trace);
  counts.padded_tensors = std::move(padded);
  return counts;
}

ConstraintFindings check_constraints(const Plan& plan, const Sizes& sizes, const Counts& counts) {
  return analysis::check_constraints(plan.compiled_->tree, sizes, counts);
}

ConstraintFindings check_constraints(const Spec& spec, const Counts& counts) {
  const Plan plan(spec);
  return check_constraints(plan, plan.sizes(), counts);
}

}  // namespace polyfuse
