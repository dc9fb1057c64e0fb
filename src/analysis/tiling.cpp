#include "analysis/tiling.h"

#include <fmt/core.h>

#include <algorithm>

namespace polyfuse::analysis {
namespace {

using poly::bit;
using poly::Relation;

class Tiler {
 public:
  Tiler(Tiling& tiling, const Sizes& sizes, const Trace& trace)
      : tiling_(tiling), tree_(tiling.tree), operations_(tiling.operations), sizes_(sizes), trace_(trace) {}

  void tile_chain(const ChainNode& chain) {
    for (const int producer : chain.settled) {
      blaming(producer, tree_.chains[chain.parent].chain->end, [&] { settle(producer); });
    }
    for (int loop = chain.first_loop; loop < chain.end_loop; ++loop) apply_loop(loop);
    if (chain.branches.empty()) {
      blaming(chain.einsums.first, chain.chain->end, [&] { finish(chain.einsums.first); });
    }
    // Backwards, since a producer makes what the later branches read.
    for (auto branch = chain.branches.rbegin(); branch != chain.branches.rend(); ++branch) {
      tile_chain(tree_.chains[*branch]);
    }
  }

 private:
  template <typename Work>
  void blaming(int einsum, const Location& location, Work work) const {
    within_limits(location, "einsum", tree_.einsum_name(einsum), work);
  }

  void apply_loop(int number) {
    const LoopNode& node = tree_.loops[number];
    const Location& location = node.loop->location;
    const TileShape shape = sizes_.tiles[number];
    if (shape.size < 1 || shape.initial < 1 || shape.size > kMaxIndex || shape.initial > kMaxIndex) {
      throw InputError(location, fmt::format("a tile shape must be from 1 to {}", kMaxIndex));
    }
    for (const LoopNode::Cut& cut : node.cuts) {
      blaming(cut.einsum, location, [&] {
        Relation& operations = operations_[cut.einsum];
        operations.cut(cut.variable, node.key, shape.size, shape.initial);
        trace_.operations("cut", cut.einsum, location, operations);
        if (!node.loop->is_spatial()) return;
        const poly::KeyTerm run{node.key, 1};
        tiling_.radices[number] = std::max(tiling_.radices[number], operations.greatest({&run, 1}) + 1);
      });
    }
    for (const LoopNode::Follow& follow : node.follows) {
      blaming(follow.follower.einsum, location, [&] { follow_leader(node, follow); });
    }
  }

  // Shared-input inference. With K[p, e] = I[p, d] WK[d, e] following Q[m, e] = I[m, d] WQ[d, e] cut along m,
  // K's row p runs in the iteration whose rows of Q include p.
  void follow_leader(const LoopNode& node, const LoopNode::Follow& follow) {
    const Operand& input = tree_.operand(follow.follower);
    // Stated padding counts here, so that an operation on a zero has an iteration too.
    const Relation first_reads =
        indexed(operations_[follow.leader.einsum], tree_.operand(follow.leader), poly::kAll)
            .first(bit(node.key));
    Relation& operations = operations_[follow.follower.einsum];
    const Relation before = operations.uncut();
    operations = first_reads.preimage(input.projections[0], before);
    if (!before.is_subset(operations.keep(~bit(node.key)))) {
      throw InputError(
          node.loop->location,
          fmt::format("the loop over '{}' leaves part of einsum '{}' unscheduled: it follows '{}' "
                      "through tensor '{}', but reads elements that '{}' does not; add one of its "
                      "variables to the loop, or move it out from under the loop",
                      loop_name(*node.loop), tree_.einsum_name(follow.follower.einsum),
                      tree_.einsum_name(follow.leader.einsum), tree_.tensor_name(input.tensor),
                      tree_.einsum_name(follow.leader.einsum)));
    }
    trace_.operations("shared-input inference", follow.follower.einsum, node.loop->location, operations);
  }

  // Consumer-based inference. If B[p] reads A[p + r] with 3 taps and p is cut by 8, the needs are 0..9 and
  // 8..17. A home below the loop that retains still has 8..9, so A is made for 0..9 and then 10..17.
  void settle(int producer) {
    const EinsumNode& node = tree_.einsums[producer];
    const ChainNode& split = tree_.chains[node.split];
    if (split.depth == 0) return;
    const Use output{producer, node.output};
    const TensorNode& tensor = tree_.tensors[tree_.operand(output).tensor];
    const HolderNode& home = tree_.holders[tensor.home];
    const Keys arrival = poly::before(split.depth);

    const auto outside = std::find_if(tensor.readers.begin(), tensor.readers.end(),
                                      [&](Use reader) { return reader.einsum > split.einsums.last; });
    Relation missing = tiling_.touched({tensor.readers.begin(), outside}, arrival | home.instance);
    trace_.elements("needs", output, &home, missing);
    if (home.retains && home.time != 0) {
      // The producer writes only what is read, so the readers alone make up the home's tile.
      missing = missing.intersect(tiling_.touched(tensor.readers, home.keys()).fresh(home.time));
    }
    missing = missing.first(node.time & arrival & ~home.time).keep(arrival);
    operations_[producer] = missing.preimage(tree_.operand(output).projections[0], tiling_.spaces[producer]);
    trace_.operations("consumer-based inference", producer, split.chain->end, operations_[producer]);
  }

  void finish(int einsum) {
    const EinsumNode& node = tree_.einsums[einsum];
    Relation& operations = operations_[einsum];
    for (int variable = 0; variable < std::ssize(node.einsum->variables); ++variable) {
      operations.cut(variable, node.depth() + variable, 1, 1);
    }
    operations = operations.uncut();
    // Producers are settled by the numbers of the loops above a split, so those stay.
    const int parent = tree_.chains[node.chain].parent;
    const Keys own_loops = ~poly::before(parent < 0 ? 0 : tree_.chains[parent].depth);
    for (const DimensionNode& dimension : node.dimensions) {
      if (dimension.coordinate < 0) continue;
      operations = operations.with_key(dimension.coordinate, tiling_.coordinate(node, dimension), own_loops);
    }
    trace_.operations("operations", einsum, tree_.leaf_location(einsum), operations);
  }

  Tiling& tiling_;
  const Tree& tree_;
  std::vector<Relation>& operations_;
  const Sizes& sizes_;
  const Trace& trace_;
};

}  // namespace

Relation Tiling::touched(std::span<const Use> uses, Keys keys) const {
  Relation elements = touched(uses[0], keys);
  for (const Use use : uses.subspan(1)) elements = elements.unite(touched(use, keys));
  return elements;
}

std::vector<poly::KeyTerm> Tiling::coordinate(const EinsumNode& einsum,
                                              const DimensionNode& dimension) const {
  std::vector<poly::KeyTerm> terms;
  for (const int key : poly::Members(dimension.loops)) {
    for (poly::KeyTerm& outer : terms)
      outer.weight = checked_multiply(outer.weight, radices[einsum.loops[key]]);
    terms.push_back({key, 1});
  }
  return terms;
}

Tiling tile(const Tree& tree, const Sizes& sizes, Arithmetic arithmetic, const Trace& trace) {
  Tiling tiling{.tree = tree, .radices = std::vector<Index>(tree.loops.size(), 1)};
  tiling.spaces.reserve(tree.einsums.size());
  for (int number = 0; number < std::ssize(tree.einsums); ++number) {
    const Einsum& einsum = *tree.einsums[number].einsum;
    within_limits(einsum.location, "einsum", einsum.name, [&] {
      tiling.spaces.push_back(iteration_space(einsum, sizes.ranges[tree.einsums[number].number], arithmetic));
      trace.operations("iteration space", number, einsum.location, tiling.spaces.back());
    });
  }
  tiling.operations = tiling.spaces;
  Tiler(tiling, sizes, trace).tile_chain(tree.chains[0]);
  return tiling;
}

}  // namespace polyfuse::analysis
