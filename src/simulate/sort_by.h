#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "simulate/numbering.h"

namespace polyfuse::simulator {

/// A stable counting sort, for keys that are numbered densely. To sort by several keys, sort by the least
/// significant first. Comparison sorts took 40% of the time on a MobileNet block.
template <typename Item, typename Key>
void sort_by(std::vector<Item>& items, const Key& key) {
  if (std::ranges::is_sorted(items, {}, key)) return;
  const auto [least, most] = std::ranges::minmax(items, {}, key);
  const Id first = std::invoke(key, least);
  std::vector<Id> next(std::invoke(key, most) - first + 1);  // By key, where its next item goes.
  for (const Item& item : items) ++next[std::invoke(key, item) - first];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), Id{0});
  std::vector<Item> sorted(items.size());
  for (const Item& item : items) sorted[next[std::invoke(key, item) - first]++] = item;
  items = std::move(sorted);
}

}  // namespace polyfuse::simulator
