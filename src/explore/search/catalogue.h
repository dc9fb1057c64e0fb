#pragma once

#include <span>
#include <vector>

#include "explore/search/effort.h"
#include "explore/search/tariff.h"

namespace polyfuse::mapper {

/// Every choice of one einsum but its temporal loops, with a bound on the cost of each.
struct Catalogue {
  struct Shelf {
    const Route* route = nullptr;
    std::vector<Held> holdings;
    std::vector<Spread> spreads;
  };
  struct Entry {
    Score bound;  ///< With each element fetched once into each holder.
    int shelf = 0;
    int spread = 0;
    int held = 0;
  };

  std::vector<Shelf> shelves;
  std::vector<Entry> entries;  ///< By ascending bound.
  bool is_complete = true;
};

/// `targets` is parallel to `routes`. Once the effort is spent, it makes a short one.
Catalogue make_catalogue(const Nest& nest, const Goal& goal, const std::vector<Route>& routes,
                         const std::vector<std::vector<Usage>>& targets, std::span<const Anchor> anchors,
                         const FusedSpread& fused, Effort& effort);

/// The bits of a thread's registers that tiles may take, in a block of so many warps.
double register_room(double size_bits, double warps);

/// The bits that one instance of a level has for holders.
double capacity(const Nest& nest, const Route& route, const Spread& spread, int level);

}  // namespace polyfuse::mapper
