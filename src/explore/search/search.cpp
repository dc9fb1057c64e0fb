#include "polyfuse/explore/search.h"

#include <fmt/format.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>

#include <algorithm>

#include "explore/search/campaign.h"
#include "explore/search/mapping_file.h"
#include "explore/search/obstacles.h"
#include "explore/search/polish.h"
#include "explore/search/request.h"
#include "explore/search/rounding.h"
#include "polyfuse/driver/driver.h"

namespace polyfuse {
namespace mapper {
namespace {

constexpr std::int64_t kStepsToProve = 150'000'000;
constexpr std::int64_t kStepsToImprove = 80'000'000;  // Where nothing can be proven.
constexpr std::int64_t kStepsToExplain = 10'000'000;

Goal goal_of(Objective objective) {
  return objective == Objective::Latency ? Goal{{0, 1}, {1, 0}} : Goal{};
}

Goal goal_of(Front front, const Problem& problem) {
  if (front == Front::EnergyLatency) return {.is_front = true};
  return {.per_second = {}, .is_front = true, .buffer_pool = problem.sharing.pool_of[problem.buffer]};
}

/// The first of the best.
std::size_t winner_of(const std::vector<Candidate>& candidates, Objective objective) {
  const Goal goal = goal_of(objective);
  const auto score = [&](const Candidate& one) {
    return objective == Objective::Edp ? Score{one.energy * one.latency, one.energy} : one.score(goal);
  };
  std::size_t best = 0;
  for (std::size_t place = 1; place < candidates.size(); ++place) {
    if (!goal.covers(score(candidates[best]), score(candidates[place]))) best = place;
  }
  return best;
}

std::vector<Candidate> front_of(std::vector<Candidate> candidates, const Goal& goal) {
  std::vector<Candidate> front;
  for (Candidate& next : candidates) {
    const Score score = next.score(goal);
    if (std::ranges::any_of(front, [&](const Candidate& one) { return goal.covers(one.score(goal), score); }))
      continue;
    std::erase_if(front, [&](const Candidate& one) { return goal.covers(score, one.score(goal)); });
    front.push_back(std::move(next));
  }
  std::ranges::sort(front, {}, [&](const Candidate& one) { return one.score(goal).first; });
  return front;
}

/// Then a second mapping could not be given beside that file.
bool shares_a_file_with_a_mapping(const Spec& spec) {
  const auto file_of = [](const Location& location) { return Location{location.file}.str(); };
  if (!spec.mapping) return false;
  const std::string file = file_of(spec.mapping->location);
  return file == file_of(spec.workload.location) || file == file_of(spec.architecture.value().location);
}

bool asks_for_usage(const Architecture& architecture) {
  return std::ranges::any_of(architecture.models, [](const ArchitectureModel& model) {
    return std::ranges::any_of(constraints_of(model).dimensions,
                               [](const auto& rule) { return rule.min_usage > 0; });
  });
}

class Search {
 public:
  Search(const Spec& spec, const SearchOptions& options)
      : spec_(spec),
        options_(options),
        size_(describe(spec)),
        fused_loops_(std::min(options.max_fused_loops.value_or(kMostFused), kMostFused)),
        framing_{.buffer_is_pool = options.pareto == Front::TrafficBuffer},
        judge_(spec),
        effort_(options) {
    effort_.progress.einsums = static_cast<int>(spec.workload.einsums.size());
  }

  SearchResult run() && {
    search_even_tiles();
    const std::optional<WorkloadSize> rounded =
        options_.even_tiles ? std::nullopt : round_extents(spec_.workload, size_);
    if (rounded && !effort_.is_interrupted()) {
      effort_.allow(kStepsToImprove / 4);
      campaign_on(Problem(spec_, *rounded, framing_));
    }
    if (options_.pareto == Front::None) {
      if (!options_.even_tiles || !is_exact_) polish_winner();
      candidates_ = {candidates_[winner_of(candidates_, options_.objective)]};
    } else {
      candidates_ = front_of(std::move(candidates_), front_goal_);
    }
    SearchResult result{.winner = winner_of(candidates_, options_.objective),
                        .proven = doubt_.empty(),
                        .doubt = doubt_,
                        .cancelled = effort_.is_cancelled()};
    for (Candidate& candidate : candidates_) result.mappings.push_back(deliver(std::move(candidate)));
    return result;
  }

 private:
  Campaign campaign_on(const Problem& problem) {
    Campaign campaign(problem, judge_, effort_, fused_loops_);
    if (options_.pareto != Front::None) {
      campaign.pursue(front_goal_ = goal_of(options_.pareto, problem));
    } else if (options_.objective == Objective::Edp) {
      campaign.pursue_product();
    } else {
      campaign.pursue(goal_of(options_.objective));
    }
    std::ranges::move(campaign.candidates, std::back_inserter(candidates_));
    return campaign;
  }

  void search_even_tiles() {
    int blocked_einsum = -1;
    for (const double usage_part : {1.0, 0.5, 0.25, 0.125, 0.0625, 0.0}) {
      framing_.usage_part = usage_part;
      const Problem problem(spec_, size_, framing_);
      is_exact_ = problem.inexact.empty();
      effort_.allow(is_exact_ ? kStepsToProve : kStepsToImprove);
      const Campaign campaign = campaign_on(problem);
      doubt_ = campaign.doubt;
      if (!is_exact_ && !effort_.is_interrupted()) doubt_ = "it went by estimates, since " + problem.inexact;
      if (!candidates_.empty()) return;
      blocked_einsum = campaign.blocked_einsum;
      if (!asks_for_usage(spec_.architecture.value())) break;
    }
    const Location& location = spec_.architecture.value().location;
    if (!judge_.refusal().empty())
      throw InputError(location, "no mapping that the search found can be lowered: " + judge_.refusal());
    if (effort_.is_spent())
      throw NoMappingError(location, "the search was stopped before it had found a mapping");
    throw explain_obstacles(spec_, blocked_einsum, [&](const Spec& relaxed) {
      const Problem problem(relaxed, size_, {.usage_part = 0});
      Judge judge(relaxed);
      Campaign campaign(problem, judge, effort_, fused_loops_);
      effort_.allow(kStepsToExplain);
      campaign.pursue({.per_joule = {}, .per_second = {}});
      return !campaign.candidates.empty();
    });
  }

  void polish_winner() {
    const Candidate& winner = candidates_[winner_of(candidates_, options_.objective)];
    // A small change of the product is that of a weighted sum.
    const Goal goal = options_.objective == Objective::Edp ? Goal{{winner.latency, 1}, {winner.energy, 0}}
                                                           : goal_of(options_.objective);
    Spec design = spec_;
    design.mapping = winner.mapping;
    effort_.progress.stage = "trying other tile sizes";
    std::optional<Mapping> polished = polish(design, size_, goal, options_.even_tiles, effort_);
    if (std::optional<Candidate> passed = polished ? judge_.pass(std::move(*polished)) : std::nullopt)
      candidates_.push_back(std::move(*passed));
  }

  FoundMapping deliver(Candidate candidate) const {
    FoundMapping found{
        .spec = spec_, .traffic_bits = candidate.traffic_bits, .buffer_bits = candidate.buffer_bits};
    if (spec_.mapping)
      found.spec.warnings.push_back(spec_.mapping->location.prefix("the search ignores this mapping"));
    if (options_.max_fused_loops > kMostFused) {
      found.spec.warnings.push_back(
          spec_.workload.location.prefix(fmt::format("the search tries at most {} fused loops", kMostFused)));
    }
    found.spec.mapping = std::move(candidate.mapping);
    const std::string comment =
        options_.pareto != Front::None
            ? fmt::format("Found by polyfuse search, on a front that is {}proven.",
                          doubt_.empty() ? "" : "not ")
            : fmt::format("Found by polyfuse search for the least {}, and {}proven best.",
                          objective_name(options_.objective), doubt_.empty() ? "" : "not ");
    found.text =
        write_and_locate(found.spec, shares_a_file_with_a_mapping(spec_), comment, options_.file_name);
    found.evaluation = evaluate(found.spec);
    return found;
  }

  const Spec& spec_;
  const SearchOptions& options_;
  WorkloadSize size_;
  int fused_loops_;
  Framing framing_;
  Judge judge_;
  Effort effort_;
  Goal front_goal_;
  std::vector<Candidate> candidates_;
  std::string doubt_;
  bool is_exact_ = true;
};

}  // namespace
}  // namespace mapper

SearchResult search(const Spec& spec, const SearchOptions& options) {
  mapper::check_request(spec, options);
  const int cores = tbb::info::default_concurrency();
  try {
    return tbb::task_arena(options.jobs == 0 ? cores : std::min(options.jobs, cores)).execute([&] {
      return mapper::Search(spec, options).run();
    });
  } catch (const LimitError& error) {
    throw InputError(spec.workload.location,
                     std::string("the design is too large to search: ") + error.what());
  }
}

}  // namespace polyfuse
