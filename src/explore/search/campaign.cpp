#include "explore/search/campaign.h"

#include <fmt/format.h>

#include <algorithm>

#include "explore/search/assemble.h"
#include "explore/search/spill.h"

namespace polyfuse::mapper {
namespace {

constexpr double kRounding = 1e-10;
constexpr int kMostSupports = 24;

bool is_near(double a, double b) {
  return std::abs(a - b) <= 1e-9 * std::abs(b);
}

std::string stage_name(int fused_loops) {
  return fused_loops == 0 ? "no fused loops"
                          : fmt::format("up to {} fused loop{}", fused_loops, fused_loops == 1 ? "" : "s");
}

}  // namespace

struct Campaign::Pursuit {
  const Goal& goal;
  Library library;
  std::vector<Score> floors;
  std::vector<std::optional<Score>> spills;
  std::vector<Score> ceilings;  ///< The scores to beat.

  bool is_beaten(const Score& score) const {
    return std::ranges::any_of(ceilings, [&](const Score& ceiling) { return goal.covers(ceiling, score); });
  }
  void add_ceiling(const Score& score) {
    if (is_beaten(score)) return;
    std::erase_if(ceilings, [&](const Score& ceiling) { return goal.covers(score, ceiling); });
    ceilings.push_back(score);
  }
};

void Campaign::add_doubt(const std::string& reason) {
  if (doubt.empty()) doubt = reason;
}

/// Returns whether the judge passed one of the result's mappings.
bool Campaign::admit(Pursuit& pursuit, const JoinResult& result) {
  if (!result.is_complete || !pursuit.library.is_complete()) {
    add_doubt("it reached a limit on its work with " + effort_.progress.stage);
    if (effort_.is_interrupted())
      doubt = effort_.is_cancelled() ? "it was interrupted" : "it reached the time limit";
  }
  bool has_passed = false;
  for (const Joined& joined : result.best) {
    if (has_passed && effort_.is_interrupted()) {
      add_doubt("it was stopped early");
      break;
    }
    std::optional<Candidate> candidate = judge_.pass(assemble(problem_, joined));
    if (!candidate) {
      add_doubt(judge_.refusal().empty() ? "a promising mapping turned out not to be valid"
                                         : "a promising mapping cannot be lowered");
      continue;
    }
    const Score exact = candidate->score(pursuit.goal);
    if (problem_.inexact.empty() &&
        !(is_near(joined.score.first, exact.first) && is_near(joined.score.second, exact.second))) {
      add_doubt("its estimate of a mapping was not exact");
    }
    pursuit.add_ceiling(joined.score);
    effort_.progress.best_energy = candidate->energy;
    effort_.progress.best_latency = candidate->latency;
    candidates.push_back(std::move(*candidate));
    has_passed = true;
  }
  return has_passed;
}

/// Returns whether a later stage could find more.
bool Campaign::run_stage(Pursuit& pursuit, int fused_loops) {
  effort_.progress.stage = stage_name(fused_loops);
  const Score floor = pursuit.floors.back();
  const auto run = [&](const std::vector<Score>& ceilings) {
    return join({problem_, pursuit.goal, {fused_loops}, ceilings, pursuit.floors, pursuit.spills},
                pursuit.library, effort_);
  };
  // A low ceiling makes a pass quick, and whatever is found beneath it is the best of the stage.
  if (!pursuit.goal.is_front && !pursuit.ceilings.empty() && pursuit.goal.leads(floor, pursuit.ceilings[0])) {
    const double gap = pursuit.ceilings[0].first - floor.first;
    for (const double part : {1.0 / 256, 1.0 / 32, 1.0 / 4}) {
      const JoinResult result = run({{floor.first + gap * part, kInfinity}});
      if (admit(pursuit, result)) return result.is_limited;
      if (effort_.is_spent()) break;
    }
  }
  const JoinResult result = run(std::vector(pursuit.ceilings));
  admit(pursuit, result);
  return result.is_limited;
}

void Campaign::pursue(Goal goal) {
  Pursuit pursuit{goal, {problem_, goal, effort_}, std::vector<Score>(problem_.einsums() + 1)};
  for (int einsum = 0; einsum < problem_.einsums(); ++einsum)
    pursuit.spills.push_back(spill_cost(problem_, goal, einsum));
  if (candidates.empty() || !problem_.inexact.empty()) {
    effort_.progress.stage = "each einsum by itself";
    admit(pursuit,
          join({problem_, goal, {.is_apart = true}, {}, pursuit.floors, pursuit.spills, candidates.empty()},
               pursuit.library, effort_));
  } else {
    for (const Candidate& known : candidates) pursuit.add_ceiling(known.score(goal));
  }
  pursuit.floors = find_floors(problem_, goal, pursuit.library);
  admit(pursuit, {});
  if (std::ssize(pursuit.floors) <= problem_.einsums()) {
    if (pursuit.library.is_complete()) blocked_einsum = static_cast<int>(pursuit.floors.size()) - 1;
    return;
  }
  goal.tolerance = {pursuit.floors.back().first * kRounding, pursuit.floors.back().second * kRounding};
  for (int fused_loops = 0; fused_loops <= fused_loops_ && !pursuit.is_beaten(pursuit.floors.back());
       ++fused_loops) {
    if (!run_stage(pursuit, fused_loops)) break;
  }
}

Campaign::Support Campaign::find_support(double per_joule, double per_second) {
  const bool ties_by_energy = per_second > 0;
  const Goal goal{{per_joule, ties_by_energy ? 1.0 : 0.0}, {per_second, ties_by_energy ? 0.0 : 1.0}};
  pursue(goal);
  const Candidate* best = nullptr;
  for (const Candidate& candidate : candidates) {
    if (best == nullptr || !goal.covers(best->score(goal), candidate.score(goal))) best = &candidate;
  }
  return best == nullptr ? Support{} : Support{per_joule, per_second, best->energy, best->latency};
}

// The least product is at a corner of the convex hull of all mappings, and each corner is the least of some
// weighted sum. The corners between two known ones lie in the triangle that their two supporting lines close,
// where no product is below that at one of its three corners.
void Campaign::pursue_product() {
  const Support frugal = find_support(1, 0);
  if (candidates.empty()) return;
  std::vector<std::pair<Support, Support>> gaps = {{frugal, find_support(0, 1)}};
  for (std::size_t next = 0; next < gaps.size(); ++next) {
    const auto [a, b] = gaps[next];
    const double determinant = a.per_joule * b.per_second - b.per_joule * a.per_second;
    if (a.energy >= b.energy || b.latency >= a.latency || determinant <= 0) continue;
    const double sum_a = a.per_joule * a.energy + a.per_second * a.latency;
    const double sum_b = b.per_joule * b.energy + b.per_second * b.latency;
    const double at_apex = (sum_a * b.per_second - sum_b * a.per_second) / determinant *
                           ((a.per_joule * sum_b - b.per_joule * sum_a) / determinant);
    const auto is_as_good = [&](const Candidate& one) {
      return one.energy * one.latency <= at_apex * (1 + kRounding);
    };
    if (std::ranges::any_of(candidates, is_as_good)) continue;
    if (std::ssize(gaps) > 2 * kMostSupports)
      return add_doubt("too many mappings have nearly the same product");
    const double per_joule = 1 / (b.energy - a.energy);
    const double per_second = 1 / (a.latency - b.latency);
    const Support between = find_support(per_joule, per_second);
    const double on_chord = per_joule * a.energy + per_second * a.latency;
    if (per_joule * between.energy + per_second * between.latency >= on_chord * (1 - kRounding)) continue;
    gaps.emplace_back(a, between);
    gaps.emplace_back(between, b);
  }
}

}  // namespace polyfuse::mapper
