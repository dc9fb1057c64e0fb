#pragma once

#include <memory>
#include <string>
#include <vector>

#include "polyfuse/analysis/counts.h"
#include "polyfuse/analysis/workload_size.h"
#include "polyfuse/spec/spec.h"

namespace polyfuse {

/// The numbers that may change from one run of a plan to the next.
struct Sizes {
  std::vector<TileShape> tiles;  ///< One per written loop, in tree order.
  /// By einsum and variable. They stand for the constraints that bound one variable alone; other
  /// constraints, such as a mask, still apply.
  std::vector<std::vector<Range>> ranges;
};

enum class Arithmetic {
  Factored,     ///< Intervals in integer arithmetic, and isl for the groups of variables that need it.
  Isl,          ///< Whole isl relations throughout.
  FactoredIsl,  ///< An isl relation for each group of variables. They have the fewest pieces, as kernels
                ///< need.
};

/// One relation of the analysis, in text that isl reads.
struct PrintedRelation {
  std::string stage;  ///< Such as "operations" or "fills".
  std::string subject;
  std::string text;
};

struct RunOptions {
  Arithmetic arithmetic = Arithmetic::Factored;
  std::vector<PrintedRelation>* relations = nullptr;  ///< If given, receives each stage's relations.
};

struct ConstraintFindings;

/// A mapping tree, compiled: everything about it that does not depend on tile sizes and extents.
/// It refers to the spec, which must outlive it. Several threads may run one plan.
class Plan {
 public:
  /// The spec must have a mapping. Throws InputError for a tree that is wrong at any size.
  explicit Plan(const Spec& spec);
  Plan(Plan&&) noexcept;
  Plan& operator=(Plan&&) noexcept;
  ~Plan();

  /// The sizes that the spec gives.
  const Sizes& sizes() const;

  /// Throws InputError for a mapping that is wrong at these sizes, or too large to count.
  Counts run(const Sizes& sizes, const RunOptions& options = {}) const;
  Counts run(const RunOptions& options = {}) const { return run(sizes(), options); }

 private:
  friend ConstraintFindings check_constraints(const Plan& plan, const Sizes& sizes, const Counts& counts);

  struct Compiled;
  std::unique_ptr<const Compiled> compiled_;
};

}  // namespace polyfuse
