#pragma once

#include <string>
#include <vector>

#include "explore/search/partials.h"

namespace polyfuse::mapper {

struct TensorFacts {
  std::vector<int> users;  ///< Ascending.
  int writer = -1;
  std::vector<Index> extents;   ///< By rank, of the box around all that its users touch.
  std::vector<Anchor> anchors;  ///< Where its einsums may meet; the outermost home comes first.
  int payer = -1;               ///< The einsum that moves it between its home and an anchor that is not.
  std::vector<double> bits;     ///< By component, of one value at its widest.

  bool is_intermediate() const { return writer >= 0 && users.size() > 1; }
};

struct Framing {
  /// Each einsum must reach this part of the usage that `min_usage` asks for, or of the most that it could.
  double usage_part = 1;
  bool buffer_is_pool = false;
};

/// What every search of one design starts from. It refers to the spec.
struct Problem {
  /// Throws InputError for a design that cannot be searched.
  Problem(const Spec& spec, const WorkloadSize& size, const Framing& framing);

  const Workload& workload;
  const Architecture& architecture;
  std::vector<Nest> nests;
  std::vector<int> nest_of;                              ///< By einsum.
  std::vector<std::vector<Route>> routes;                ///< By nest.
  std::vector<std::vector<std::vector<Usage>>> targets;  ///< By nest and route.
  std::vector<std::vector<int>> names;  ///< By einsum and variable, a number for each different name.
  std::vector<TensorFacts> tensors;

  int top = 0;      ///< The outermost memory.
  int buffer = -1;  ///< The next one.
  Sharing sharing;
  PoolBits capacities{};  ///< Less what is persistent.
  PoolBits persistent{};
  /// Empty if the search's own costs are exactly those of `evaluate`; otherwise, why they are not.
  std::string inexact;

  int einsums() const { return static_cast<int>(nest_of.size()); }
  const Nest& nest(int einsum) const { return nests[nest_of[einsum]]; }
  bool is_in_fanout(int component) const;

 private:
  void add_einsums(const WorkloadSize& size, double usage_part);
  void add_tensors(const WorkloadSize& size);
  bool admits(int tensor, const Anchor& anchor) const;
  void choose_anchors(int tensor);
  void choose_pools(bool buffer_is_pool);
};

}  // namespace polyfuse::mapper
