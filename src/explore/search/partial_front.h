#pragma once

#include <algorithm>
#include <vector>

#include "explore/search/site.h"

namespace polyfuse::mapper {

/// The partials of one site that neither a ceiling nor another partial makes needless.
class PartialFront {
 public:
  /// The bits at the first `depths` depths count beside the score.
  PartialFront(const Goal& goal, const std::vector<Score>& ceilings, int depths)
      : goal_(goal), ceilings_(ceilings), depths_(depths) {}

  bool covers(const Score& score, const DepthBits& bits) const {
    return std::ranges::any_of(ceilings_,
                               [&](const Score& ceiling) { return goal_.covers(ceiling, score); }) ||
           std::ranges::any_of(best_, [&](const Partial& known) {
             return goal_.covers(known.score, score) && takes_no_more(known.bits, bits);
           });
  }

  /// Whether it covers everything whose first figure is at least this one's.
  bool covers_all_from(const Score& score) const {
    if (goal_.is_front) return false;
    return std::ranges::any_of(ceilings_,
                               [&](const Score& ceiling) { return goal_.leads(ceiling, score); }) ||
           std::ranges::any_of(best_, [&](const Partial& known) {
             return goal_.leads(known.score, score) && takes_no_more(known.bits, {});
           });
  }

  /// It must not be covered.
  void add(Partial found) {
    std::erase_if(best_, [&](const Partial& known) {
      return goal_.covers(found.score, known.score) && takes_no_more(found.bits, known.bits);
    });
    best_.push_back(std::move(found));
  }

  bool is_empty() const { return best_.empty(); }
  std::vector<Partial> take() { return std::move(best_); }

 private:
  bool takes_no_more(const DepthBits& a, const DepthBits& b) const {
    for (int depth = depths_ - 1; depth >= 0; --depth) {
      for (int pool = 0; pool < kMostPools; ++pool) {
        if (a[depth][pool] > b[depth][pool]) return false;
      }
    }
    return true;
  }

  const Goal& goal_;
  const std::vector<Score>& ceilings_;
  int depths_;
  std::vector<Partial> best_;
};

}  // namespace polyfuse::mapper
