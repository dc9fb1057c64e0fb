#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "polyfuse/explore/sweep.h"

namespace polyfuse {

/// As much of a sweep as a plot can show. It has the points that meet `where`, also those that `pareto`
/// drops.
struct SweepOutline {
  std::uint64_t first = 0;  ///< The points that were run.
  std::uint64_t end = 0;
  std::vector<SweepObjective> objectives;  ///< Those of the sweep, or else energy and latency.

  std::uint64_t fitting = 0;  ///< Numbers of points; this one includes the front.
  std::uint64_t overflowing = 0;
  std::uint64_t wrong = 0;
  std::uint64_t on_front = 0;

  std::optional<SweepRow> first_wrong;
  std::vector<SweepRow> front;           ///< Best first. A long one is thinned evenly, and keeps its ends.
  std::vector<SweepRow> fitting_sample;  ///< Without the front. Both are uniform, and ascend.
  std::vector<SweepRow> overflowing_sample;
};

/// Its outline depends neither on the threads nor on which points it watched.
class SweepOutliner {
 public:
  /// For the points that `whole` selects. The sweep must outlive it.
  SweepOutliner(const Sweep& sweep, const SweepRun& whole);
  ~SweepOutliner();

  /// Takes the rows of a run from `how.first` to the end of the whole, which spares evaluating them again.
  void watch(SweepRun& how);
  /// Evaluates the points that it did not watch, with the threads and the callbacks for progress, warnings
  /// and cancelling of `how`. Call it once. It is empty if it is cancelled.
  std::optional<SweepOutline> finish(const SweepRun& how);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace polyfuse
