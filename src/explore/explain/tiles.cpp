#include "explore/explain/tiles.h"

#include <array>

#include "explore/explain/repeats.h"

namespace polyfuse::explained {
namespace {

constexpr int kVisitsShown = 3;

Index greatest_number(const poly::Relation& visits, int key) {
  return visits.greatest(std::array{poly::KeyTerm{key, 1}});
}

/// The box around a relation without keys.
std::vector<Range> box_around(const poly::Relation& tile, std::size_t ranks) {
  std::vector<Range> box(ranks, {poly::kIndexLimit, -poly::kIndexLimit});
  for (const poly::Product& term : tile.terms()) {
    for (const poly::Factor& factor : term.factors()) {
      for (const int rank : poly::Members(factor.axes())) {
        const auto [first, last] = factor.region().range(rank);
        box[rank] = {std::min(box[rank].first, first), std::max(box[rank].last, last)};
      }
    }
  }
  return box;
}

}  // namespace

Tiles describe_tiles(const analysis::Tree& tree, const analysis::HolderNode& holder,
                     const analysis::Holding& holding) {
  Tiles described{.carries = holding.carries};
  const poly::Relation& tiles = holding.tiles;
  if (tiles.is_empty()) return described;

  const poly::Keys keys = holder.keys();
  const std::size_t ranks = tree.spec->workload.tensors[holder.storage->tensor].ranks.size();
  for (int rank = 0; rank < static_cast<int>(ranks); ++rank)
    described.shape.push_back(tiles.image({IndexExpression{.terms = {{rank, 1}}}}, keys).largest(poly::kAll));

  const poly::Relation visits = tiles.visits(keys);
  const poly::Relation instances = visits.keep(holder.instance);
  described.visits = visits.count();
  described.instances = instances.count();

  poly::Relation left = visits.intersect(instances.first(holder.instance));
  if (left.count() == 1) left = visits;
  poly::Keys stepping = 0;
  for (const int key : poly::Members(keys)) stepping |= greatest_number(left, key) > 0 ? poly::bit(key) : 0;
  while (!left.is_empty() && std::ssize(described.first) < kVisitsShown) {
    const poly::Relation next = left.first(keys);
    const poly::Relation tile = tiles.intersect(next).keep(0);
    Visit& visit =
        described.first.emplace_back(Visit{.ranges = box_around(tile, ranks), .values = tile.count()});
    for (const int key : poly::Members(stepping))
      visit.iterations.push_back({loop_of_key(tree, holder.uses[0].einsum, key), greatest_number(next, key)});
    left = left.subtract(next);
  }
  return described;
}

}  // namespace polyfuse::explained
