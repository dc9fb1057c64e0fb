#include "frontend/write/layouts.h"

#include "frontend/write/syntax.h"
#include "polyfuse/spec/distribution.h"
#include "polyfuse/spec/layout.h"
#include "polyfuse/spec/quantization.h"

namespace polyfuse::frontend::write {
namespace {

std::string map_by_rank(const std::vector<Index>& values, const Tensor& tensor) {
  Entries entries;
  for (std::size_t rank = 0; rank < values.size(); ++rank) {
    entries.emplace_back(word(tensor.ranks.at(rank)), std::to_string(values[rank]));
  }
  return flow_map(entries);
}

std::string extent_list(const std::vector<Index>& extents) {
  std::vector<std::string> items;
  items.reserve(extents.size());
  for (const Index extent : extents) items.push_back(std::to_string(extent));
  return flow_list(items);
}

std::string digit_list(const std::vector<Distribution::Digit>& digits, const Tensor& tensor) {
  std::vector<std::string> items;
  items.reserve(digits.size());
  for (const auto [axis, position] : digits) {
    const std::string owner = axis == Distribution::kReplica ? "copies" : tensor.ranks.at(axis);
    items.push_back(word(owner + "." + std::to_string(position)));
  }
  return flow_list(items);
}

}  // namespace

std::string layout_value(const Tensor& tensor) {
  const StorageOrder& order = *tensor.order;
  if (!order.strides.empty()) return flow_map({{"strides", map_by_rank(order.strides, tensor)}});
  std::vector<std::string> items;
  items.reserve(order.ranks.size() + order.tiles.size());
  for (const int rank : order.ranks) items.push_back(word(tensor.ranks.at(rank)));
  for (const TileLevel& level : order.tiles) {
    const char* key = level.kind == TileLevel::Kind::Edges ? "edges" : "parts";
    items.push_back(flow_map({{key, map_by_rank(level.values, tensor)}}));
  }
  return flow_map({{order.ranks.empty() ? "tiles" : "order", flow_list(items)}});
}

std::string quantization_value(const Tensor& tensor) {
  const Quantization& scheme = *tensor.quantization;
  Entries entries = {{"bits", std::to_string(scheme.bits)},
                     {"packed_rank", word(tensor.ranks.at(scheme.packed_rank))}};
  if (!scheme.block.empty()) entries.emplace_back("block", map_by_rank(scheme.block, tensor));
  entries.emplace_back("scale_type", traits(scheme.scale_type).name);
  return flow_map(entries);
}

std::string distribution_value(const Distribution& distribution, const Tensor& tensor) {
  if (distribution.thread_digits().size() != 1 || distribution.factors().size() != tensor.ranks.size()) {
    throw InputError(tensor.location, "a distribution of " + tensor.name +
                                          " needs one thread coordinate, and an axis for each rank");
  }
  Entries digits;
  for (std::size_t rank = 0; rank < tensor.ranks.size(); ++rank) {
    const std::vector<Index>& extents = distribution.factors()[rank];
    if (!extents.empty()) digits.emplace_back(word(tensor.ranks[rank]), extent_list(extents));
  }
  Entries entries = {{"digits", flow_map(digits)}};
  if (!distribution.replicas().empty()) entries.emplace_back("copies", extent_list(distribution.replicas()));
  entries.emplace_back("lanes", digit_list(distribution.thread_digits()[0], tensor));
  entries.emplace_back("registers", digit_list(distribution.register_digits(), tensor));
  return flow_map(entries);
}

}  // namespace polyfuse::frontend::write
