#pragma once

#include <string>
#include <vector>

#include "explore/search/join.h"
#include "explore/search/judge.h"

namespace polyfuse::mapper {

/// The searches of one problem, and the mappings that they have found.
class Campaign {
 public:
  Campaign(const Problem& problem, Judge& judge, Effort& effort, int fused_loops)
      : problem_(problem), judge_(judge), effort_(effort), fused_loops_(fused_loops) {}

  /// Searches with ever more fused loops, so that each stage has the best of the last to beat.
  void pursue(Goal goal);
  /// For the least product of energy and latency.
  void pursue_product();

  std::vector<Candidate> candidates;  ///< In the order in which they were found.
  std::string doubt;                  ///< Empty while every search has run to its end on exact costs.
  int blocked_einsum = -1;            ///< One that has no mapping whatever the others do.

 private:
  struct Pursuit;
  /// A least weighted sum: no mapping has `per_joule * energy + per_second * latency` below that of this one.
  struct Support {
    double per_joule = 0;
    double per_second = 0;
    double energy = 0;
    double latency = 0;
  };

  void add_doubt(const std::string& reason);
  bool admit(Pursuit& pursuit, const JoinResult& result);
  bool run_stage(Pursuit& pursuit, int fused_loops);
  Support find_support(double per_joule, double per_second);

  const Problem& problem_;
  Judge& judge_;
  Effort& effort_;
  int fused_loops_;
};

}  // namespace polyfuse::mapper
