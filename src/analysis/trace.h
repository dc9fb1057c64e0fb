#pragma once

#include "analysis/tree.h"
#include "poly/relation.h"
#include "polyfuse/analysis/plan.h"

namespace polyfuse::analysis {

/// Prints relations with the user's names, if the run asked for them.
class Trace {
 public:
  Trace(const Tree& tree, std::vector<PrintedRelation>* out) : tree_(tree), out_(out) {}

  bool is_on() const { return out_ != nullptr; }
  /// Iterations -> an einsum's operations, after the node at `where`.
  void operations(const char* stage, int einsum, const Location& where,
                  const poly::Relation& relation) const {
    if (out_ != nullptr) print_operations(stage, einsum, where, relation);
  }
  /// Instances and times -> elements. Without a holder, those of the einsum's Compute.
  void elements(const char* stage, Use use, const HolderNode* holder, const poly::Relation& relation) const {
    if (out_ != nullptr) print_elements(stage, use, holder, relation);
  }

 private:
  void print_operations(const char* stage, int einsum, const Location& where,
                        const poly::Relation& relation) const;
  void print_elements(const char* stage, Use use, const HolderNode* holder,
                      const poly::Relation& relation) const;
  std::vector<std::string> key_names(int einsum) const;

  const Tree& tree_;
  std::vector<PrintedRelation>* out_;
};

}  // namespace polyfuse::analysis
