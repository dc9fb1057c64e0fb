#pragma once

#include <optional>

#include "explore/search/basics.h"
#include "polyfuse/cost/evaluation.h"

namespace polyfuse::mapper {

/// A mapping that `evaluate` has passed, with the figures that it gave. One that is unknown is 0.
struct Candidate {
  Mapping mapping;
  double energy = 0;
  double latency = 0;
  double traffic_bits = 0;
  double buffer_bits = 0;

  Score score(const Goal& goal) const {
    return goal.buffer_pool >= 0 ? Score{traffic_bits, buffer_bits} : goal.score(energy, latency);
  }
};

/// The evaluation of the spec's mapping, if it is legal, fits and breaks no constraint.
std::optional<Evaluation> evaluate_if_valid(const Spec& spec);

/// Has the last word on every mapping, so that no fault of the search's own arithmetic reaches a user.
class Judge {
 public:
  explicit Judge(const Spec& spec) : spec_(spec) {}

  /// Empty unless the mapping is valid and, on a GPU, can be lowered.
  std::optional<Candidate> pass(Mapping&& mapping);

  /// Why `emit` last refused a mapping, if it did.
  const std::string& refusal() const { return refusal_; }

 private:
  Spec spec_;
  std::string refusal_;
};

}  // namespace polyfuse::mapper
