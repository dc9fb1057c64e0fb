#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "explore/search/library.h"
#include "explore/search/moves.h"

namespace polyfuse::mapper {

/// All that is decided about one einsum.
struct Choice {
  std::shared_ptr<const Move> move;
  std::shared_ptr<const Partial> partial;
};

/// A whole mapping. It refers to the library in which it was found.
struct Joined {
  Score score;
  std::vector<Choice> choices;  ///< By einsum.
};

struct JoinResult {
  std::vector<Joined> best;  ///< None covers another, and no ceiling covers one.
  bool is_complete = true;
  bool is_limited = false;  ///< Whether more fused loops might give a better one.
};

struct JoinQuery {
  const Problem& problem;
  const Goal& goal;
  MoveLimits limits;
  const std::vector<Score>& ceilings;
  /// Entry e bounds the einsums before e. It has one entry more than there are einsums.
  const std::vector<Score>& floors;
  const std::vector<std::optional<Score>>& spills;  ///< By einsum, its spill_cost().
  bool must_answer = false;
};

/// Dynamic programming along the workload. Of the mappings of the later einsums that end in the same
/// boundary, it keeps those that no other betters in score and in the room that they leave under each open
/// loop.
JoinResult join(const JoinQuery& query, Library& library, Effort& effort);

/// For JoinQuery::floors: each einsum at its best, with the anchors that suit it and all the room. It ends
/// early at an einsum that has no mapping, or once the effort is spent.
std::vector<Score> find_floors(const Problem& problem, const Goal& goal, Library& library);

}  // namespace polyfuse::mapper
