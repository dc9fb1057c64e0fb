#include "explore/search/join.h"

#include <algorithm>
#include <tuple>

namespace polyfuse::mapper {
namespace {

constexpr std::size_t kMovesPerBatch = 2048;
constexpr std::size_t kMostBoundaries = 4000;
constexpr std::size_t kMostTailsPerBoundary = 1000;
constexpr int kStepsPerMove = 30;
constexpr int kComparisonsPerStep = 16;

/// The bits in use under one open loop.
struct Load {
  PoolBits above{};  ///< By the holders above it, which stay throughout.
  PoolBits peak{};   ///< In all, during the fullest of its einsums so far.
};

struct Link {
  Choice choice;
  int next = -1;
};

/// A mapping of the einsums from some place on.
struct Tail {
  Score score;
  std::array<Load, kMostFused> loads{};
  int link = -1;  ///< Until it is linked, that of the tail which it extends.
  Choice choice;
};

using Tails = std::vector<Tail>;

bool is_earlier(const Score& a, const Score& b) {
  return std::tie(a.first, a.second) < std::tie(b.first, b.second);
}

/// What no tail is below: the least score, or for a front the least of each figure.
void lower(Score& bound, const Score& score, const Goal& goal) {
  if (goal.is_front) {
    bound = {std::min(bound.first, score.first), std::min(bound.second, score.second)};
  } else if (!goal.covers(bound, score) || bound.first == kInfinity) {
    bound = score;
  }
}

class Joiner {
 public:
  Joiner(const JoinQuery& query, Library& library, Effort& effort)
      : query_(query), problem_(query.problem), goal_(query.goal), library_(library), effort_(effort) {}

  JoinResult run() && {
    std::vector<State> states(1);
    states[0].tails.emplace_back();
    for (einsum_ = problem_.einsums() - 1; einsum_ >= 0 && !states.empty(); --einsum_) {
      effort_.report(problem_.einsums() - 1 - einsum_);
      if (!advance(states)) return {.is_complete = false};
      states = settle();
    }
    for (const State& state : states) {
      for (const Tail& tail : state.tails) {
        Joined& joined = result_.best.emplace_back(Joined{tail.score});
        for (int link = tail.link; link >= 0; link = links_[link].next)
          joined.choices.push_back(links_[link].choice);
      }
    }
    return std::move(result_);
  }

 private:
  struct State {
    Boundary boundary;
    Tails tails;
    Score least;
    std::vector<Score> ceilings;  ///< For the einsum before it.
  };
  struct Pending {
    const State* state = nullptr;
    Move move;
  };

  bool advance(std::vector<State>& states) {
    Score least = states[0].least;
    for (const State& state : states) lower(least, state.least, goal_);
    bool is_going = true;
    for (State& state : states) {
      for (const Score& ceiling : query_.ceilings) {
        // A peak is no sum, so no share of it can be worked out for one einsum.
        if (goal_.buffer_pool < 0)
          state.ceilings.push_back(ceiling - query_.floors[einsum_] - (goal_.is_front ? least : state.least));
      }
      result_.is_limited |=
          for_each_move(problem_, einsum_, state.boundary, query_.limits, [&](const Move& move) {
            if (waiting_ == pending_.size()) pending_.emplace_back();
            pending_[waiting_].state = &state;
            pending_[waiting_].move = move;
            return is_going = ++waiting_ < kMovesPerBatch || flush();
          });
      if (!is_going) return false;
    }
    return flush();
  }

  bool flush() {
    std::vector<Library::Request> requests;
    requests.reserve(waiting_);
    for (const Pending& pending : std::span(pending_).first(waiting_))
      requests.push_back({&pending.move.site, &pending.state->ceilings});
    effort_.spend(kStepsPerMove * std::ssize(requests));
    if (!library_.answer(requests, query_.must_answer)) return false;
    for (std::size_t number = 0; number < waiting_; ++number) {
      if (number % 16 == 0 && !query_.must_answer && effort_.is_spent()) return false;
      if (!requests[number].answer->best.empty())
        combine(*pending_[number].state, pending_[number].move, requests[number].answer);
    }
    waiting_ = 0;
    return true;
  }

  DepthBits bits_by_depth(const std::vector<Placed>& tensors) const {
    DepthBits bits{};
    for (const Placed& tensor : tensors) {
      const int pool = problem_.sharing.pool_of[tensor.anchor.component];
      if (pool >= 0) bits[tensor.live_depth][pool] += tensor.bits;
    }
    return bits;
  }

  /// Adds an einsum to the loads. What it adds above a loop also weighs on the einsums that are under that
  /// loop already. Returns false if a pool overflows.
  bool load(Tail& tail, int old_depth, int depth, const DepthBits& old, const DepthBits& added,
            const Partial& partial) const {
    for (int pool = 0; pool < kMostPools; ++pool) {
      double above = 0;  // Without what is new.
      double anchors = 0;
      for (int loop = 0; loop < depth; ++loop) {
        Load& load = tail.loads[loop];
        if (loop >= old_depth) load.above[pool] = load.peak[pool] = above + old[loop][pool];
        above = load.above[pool];
        anchors += added[loop][pool];
        load.above[pool] += anchors + partial.bits[loop][pool];
        load.peak[pool] += anchors + partial.bits[loop][pool];
      }
      double peak = above + old[depth][pool] + anchors + added[depth][pool] + partial.bits[depth][pool];
      for (int loop = depth - 1; loop >= 0; --loop) {
        peak = tail.loads[loop].peak[pool] = std::max(peak, tail.loads[loop].peak[pool]);
      }
      if (peak > problem_.capacities[pool]) return false;
      if (pool == goal_.buffer_pool)
        tail.score.second = std::max(tail.score.second, peak + problem_.persistent[pool]);
    }
    return true;
  }

  bool is_needless(const Score& score) const {
    const Score least = score + query_.floors[einsum_];
    return std::ranges::any_of(query_.ceilings,
                               [&](const Score& ceiling) { return goal_.covers(ceiling, least); });
  }

  bool has_only_the_output_in(const Boundary& boundary, int memory) const {
    return boundary.tensors.size() == 1 && boundary.tensors[0].anchor == Anchor{memory} &&
           problem_.tensors[boundary.tensors[0].tensor].writer == einsum_ - 1;
  }
  bool could_spill(const Boundary& boundary) const {
    return spilled_ != nullptr && has_only_the_output_in(boundary, problem_.buffer) &&
           query_.spills[einsum_ - 1];
  }
  bool is_beaten_by_spilling(const Score& score) const {
    const Score spill = query_.spills[einsum_ - 1].value();
    return std::ranges::any_of(*spilled_,
                               [&](const Tail& other) { return goal_.covers(other.score + spill, score); });
  }

  bool covers(const Tail& a, const Tail& b, int depth) const {
    if (!goal_.covers(a.score, b.score)) return false;
    for (int loop = 0; loop < depth; ++loop) {
      for (int pool = 0; pool < kMostPools; ++pool) {
        if (a.loads[loop].above[pool] > b.loads[loop].above[pool] ||
            a.loads[loop].peak[pool] > b.loads[loop].peak[pool])
          return false;
      }
    }
    return true;
  }

  /// Null once there are far more boundaries than will be kept.
  Tails* tails_at(const Boundary& boundary) {
    if (next_.size() < 25 * kMostBoundaries || boundary.loops.empty() || next_.contains(boundary))
      return &next_[boundary];
    result_.is_complete = false;
    return nullptr;
  }

  void combine(const State& state, const Move& move, const std::shared_ptr<const Partials>& partials) {
    const int old_depth = static_cast<int>(state.boundary.loops.size());
    const int depth = static_cast<int>(move.loops.size());
    const int new_depth = static_cast<int>(move.before.loops.size());
    const DepthBits old = bits_by_depth(state.boundary.tensors);
    const DepthBits added = bits_by_depth(move.added);
    const bool spills = could_spill(move.before);
    Tails* rivals = nullptr;
    std::shared_ptr<const Move> kept;
    std::int64_t comparisons = 0;
    for (const Tail& later : state.tails) {
      for (const Partial& partial : partials->best) {
        ++comparisons;
        const Score score = later.score + partial.score;
        if (is_needless(score) || (spills && is_beaten_by_spilling(score))) continue;
        Tail tail{score, later.loads, later.link};
        comparisons += kComparisonsPerStep / 2;
        if (!load(tail, old_depth, depth, old, added, partial) || is_needless(tail.score)) continue;
        if (rivals == nullptr) rivals = tails_at(move.before);
        if (rivals == nullptr) return;
        if (std::ranges::any_of(
                *rivals, [&](const Tail& rival) { return ++comparisons, covers(rival, tail, new_depth); }))
          continue;
        comparisons += std::ssize(*rivals);
        std::erase_if(*rivals, [&](const Tail& rival) { return covers(tail, rival, new_depth); });
        if (!kept) kept = std::make_shared<const Move>(move);
        tail.choice = {kept, {partials, &partial}};
        rivals->push_back(std::move(tail));
      }
    }
    if (rivals != nullptr && has_only_the_output_in(move.before, problem_.top)) spilled_ = rivals;
    effort_.spend(comparisons / kComparisonsPerStep);
  }

  void drop_what_spilling_beats() {
    for (auto& [boundary, tails] : next_) {
      if (could_spill(boundary))
        std::erase_if(tails, [&](const Tail& tail) { return is_beaten_by_spilling(tail.score); });
    }
    std::erase_if(next_, [](const auto& entry) { return entry.second.empty(); });
    spilled_ = nullptr;
  }

  /// Keeps tails from all over the range of scores, the best included.
  void thin_out(Tails& tails) {
    if (tails.size() <= kMostTailsPerBoundary) return;
    result_.is_complete = false;
    Tails kept;
    for (std::size_t place = 0; place < kMostTailsPerBoundary; ++place) {
      kept.push_back(std::move(tails[place * (tails.size() - 1) / (kMostTailsPerBoundary - 1)]));
    }
    tails = std::move(kept);
  }

  /// The states before the einsum, the most promising first.
  std::vector<State> settle() {
    drop_what_spilling_beats();
    std::vector<State> states;
    while (!next_.empty()) {
      auto entry = next_.extract(next_.begin());
      Tails& tails = entry.mapped();
      std::ranges::stable_sort(tails, is_earlier, &Tail::score);
      thin_out(tails);
      State& state = states.emplace_back(State{std::move(entry.key()), std::move(tails)});
      state.least = state.tails[0].score;
      for (const Tail& tail : state.tails) lower(state.least, tail.score, goal_);
    }

    std::ranges::stable_sort(states, is_earlier, &State::least);
    if (states.size() > kMostBoundaries) {
      // Those under fewer loops are surer to lead somewhere.
      std::ranges::stable_sort(states, {}, [](const State& state) { return state.boundary.loops.size(); });
      states.resize(kMostBoundaries);
      std::ranges::stable_sort(states, is_earlier, &State::least);
      result_.is_complete = false;
    }

    for (State& state : states) {
      for (Tail& tail : state.tails) {
        links_.push_back({std::move(tail.choice), tail.link});
        tail.link = static_cast<int>(links_.size()) - 1;
      }
    }
    forget_dead_links(states);
    return states;
  }

  void forget_dead_links(std::vector<State>& states) {
    if (links_.size() < 2 * live_links_ + 4096) return;
    std::vector<int> place(links_.size(), -1);
    for (const State& state : states) {
      for (const Tail& tail : state.tails) {
        for (int link = tail.link; link >= 0 && place[link] < 0; link = links_[link].next) place[link] = 0;
      }
    }
    std::vector<Link> kept;
    for (std::size_t link = 0; link < links_.size(); ++link) {
      if (place[link] < 0) continue;
      place[link] = static_cast<int>(kept.size());
      kept.push_back({std::move(links_[link].choice), links_[link].next < 0 ? -1 : place[links_[link].next]});
    }
    for (State& state : states) {
      for (Tail& tail : state.tails) tail.link = place[tail.link];
    }
    links_ = std::move(kept);
    live_links_ = links_.size();
  }

  const JoinQuery& query_;
  const Problem& problem_;
  const Goal& goal_;
  Library& library_;
  Effort& effort_;
  int einsum_ = 0;
  std::vector<Pending> pending_;  ///< Those past `waiting_` only keep their memory.
  std::size_t waiting_ = 0;
  std::map<Boundary, Tails> next_;
  const Tails* spilled_ = nullptr;  ///< Those of `next_` that read the previous einsum's output from outside.
  std::vector<Link> links_;
  std::size_t live_links_ = 0;
  JoinResult result_;
};

}  // namespace

JoinResult join(const JoinQuery& query, Library& library, Effort& effort) {
  return Joiner(query, library, effort).run();
}

std::vector<Score> find_floors(const Problem& problem, const Goal& goal, Library& library) {
  std::vector<Score> floors(1);
  for (int einsum = 0; einsum < problem.einsums(); ++einsum) {
    const std::vector<Operand>& operands = problem.workload.einsums[einsum].operands;
    std::size_t combinations = 1;
    for (const Operand& operand : operands) combinations *= problem.tensors[operand.tensor].anchors.size();
    Score least{kInfinity, kInfinity};
    std::vector<Score> ceilings;
    while (combinations-- > 0) {  // The innermost anchors first, as they tend to be the best.
      Site site{.nest = problem.nest_of[einsum],
                .pinned = problem.top,
                .room = problem.capacities,
                .is_relaxed = true};
      std::size_t digits = combinations;
      for (const Operand& operand : operands) {
        const std::vector<Anchor>& anchors = problem.tensors[operand.tensor].anchors;
        site.anchors.push_back(anchor_for(problem, einsum, operand.tensor, anchors[digits % anchors.size()]));
        digits /= anchors.size();
      }
      std::vector<Library::Request> requests = {{&site, &ceilings}};
      if (!library.answer(requests, false)) return floors;
      for (const Partial& partial : requests[0].answer->best) lower(least, partial.score, goal);
      if (least.first < kInfinity) ceilings = {least};
    }
    if (ceilings.empty()) return floors;
    floors.push_back(floors.back() + least);
  }
  return floors;
}

}  // namespace polyfuse::mapper
