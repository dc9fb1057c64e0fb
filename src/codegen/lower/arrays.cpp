#include "codegen/lower/arrays.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "codegen/lower/domain.h"
#include "polyfuse/frontend/arithmetic.h"
#include "polyfuse/spec/quantization.h"
#include "spec/placement.h"

namespace polyfuse::codegen {
namespace {

/// What cudaMalloc gives.
constexpr Index kOffsetAlignment = 256;

ir::Array array_of(const Dataflow& flow, const Holder& home) {
  const Tensor& tensor = flow.tensor(home.tensor);
  const analysis::TensorNode& node = flow.tree.tensors[home.tensor];
  ir::Array array{.name = tensor.name,
                  .tensor = home.tensor,
                  .role = node.writer < 0          ? ir::Role::Input
                          : node.is_intermediate() ? ir::Role::Workspace
                                                   : ir::Role::Output,
                  .type = element_type(tensor),
                  .ranks = tensor.ranks,
                  .is_zeroed = flow.is_padded(home.tensor)};

  std::vector<Range> ranges(tensor.ranks.size());
  for (std::size_t rank = 0; rank < tensor.sizes.size(); ++rank)
    ranges[rank].last = std::max<Index>(tensor.sizes[rank] - 1, 0);
  for (const Use use : home.node->uses) {
    const Relation elements = analysis::touched(flow.tiling().space(use.einsum), flow.tree.operand(use), 0);
    if (elements.is_empty()) continue;
    const Domain domain(elements);
    for (int rank = 0; rank < std::ssize(ranges); ++rank) {
      const Range used = domain.around(axis_variable(rank)).range(variable(axis_variable(rank)));
      ranges[rank] = {std::min(ranges[rank].first, used.first), std::max(ranges[rank].last, used.last)};
    }
  }
  for (const Range& range : ranges) {
    array.first.push_back(range.first);
    array.shape.push_back(range.last - range.first + 1);
    array.elements = checked_multiply(array.elements, array.shape.back());
  }
  if (tensor.order) {
    Placement placement = place_tensor(tensor, array.shape, array.role != ir::Role::Input);
    array.strides = std::move(placement.strides);
    array.tiles = std::move(placement.tiles);
    array.elements = placement.span;
  }
  if (tensor.part_of >= 0) {
    const Quantization& scheme = *flow.tensor(tensor.part_of).quantization;
    array.part = {tensor.part_of, home.tensor == scheme.words ? scheme.bits : 0};
    for (int rank = 0; rank < std::ssize(ranges); ++rank)
      array.part->divisors.push_back(scheme.divisor(home.tensor, rank));
  }
  return array;
}

}  // namespace

void add_arrays(const Dataflow& flow, ir::Program& program) {
  for (const Holder& holder : flow.holders()) {
    if (holder.memory == GpuMemory::Global) program.arrays.push_back(array_of(flow, holder));
  }
  std::sort(program.arrays.begin(), program.arrays.end(), [](const ir::Array& a, const ir::Array& b) {
    return std::tie(a.role, a.tensor) < std::tie(b.role, b.tensor);
  });
  for (ir::Array& array : program.arrays) {
    const Index bytes = array.bytes();  // Of every array, since that refuses what is too large.
    if (array.role != ir::Role::Workspace) continue;
    array.offset = aligned(program.workspace_bytes, kOffsetAlignment);
    program.workspace_bytes = checked_add(array.offset, bytes);
  }
}

Form offset_in(const ir::Array& array, const std::vector<Form>& element) {
  const auto from_first = [&](std::size_t rank) { return element[rank] - constant(array.first[rank]); };
  Form offset;
  if (!array.strides.empty()) {
    for (std::size_t rank = 0; rank < element.size(); ++rank) {
      offset = offset + array.strides[rank] * from_first(rank);
    }
    return offset;
  }
  // Horner's rule over the digits. Between edges of 16 and 8, that of x is x / 8 - 2 * (x / 16).
  std::vector<std::vector<Index>> levels = array.tiles;
  levels.emplace_back(element.size(), 1);
  const auto tile_number = [&](std::size_t rank, Index edge) {
    return edge == array.shape[rank] ? Form() : quotient(from_first(rank), edge);
  };
  const std::vector<Index>* outer = &array.shape;
  for (const std::vector<Index>& edges : levels) {
    for (std::size_t rank = 0; rank < element.size(); ++rank) {
      const Index parts = (*outer)[rank] / edges[rank];
      offset = parts * (offset - tile_number(rank, (*outer)[rank])) + tile_number(rank, edges[rank]);
    }
    outer = &edges;
  }
  return offset;
}

std::vector<int> rank_order(const ir::Array& array) {
  std::vector<int> ranks(array.shape.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  if (array.is_row_major()) return ranks;
  std::vector<Index> steps;
  for (const int rank : ranks) {
    std::vector<Form> neighbour;
    neighbour.reserve(ranks.size());
    for (const int other : ranks) neighbour.push_back(constant(array.first[other] + (other == rank ? 1 : 0)));
    const Index step = array.shape[rank] > 1 ? offset_in(array, neighbour).constant : 0;
    // A rank that moves nowhere is of no use as the fastest.
    steps.push_back(step > 0 ? step : std::numeric_limits<Index>::max());
  }
  std::stable_sort(ranks.begin(), ranks.end(), [&](int a, int b) { return steps[a] > steps[b]; });
  return ranks;
}

}  // namespace polyfuse::codegen
