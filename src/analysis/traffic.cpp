#include "analysis/traffic.h"

#include <algorithm>

#include "analysis/holding.h"
#include "analysis/meter.h"

namespace polyfuse::analysis {
namespace {

using poly::Relation;
using poly::Remainder;

/// The holder or the Compute leaf that a parent serves.
struct Child {
  int component;
  Keys time;
  HolderCounts* counts;  ///< Null for a leaf.
  Exchange exchange;
};

class TrafficCounter {
 public:
  TrafficCounter(Tiling& tiling, const Trace& trace) : tiling_(tiling), tree_(tiling.tree()), trace_(trace) {}

  Counts run() {
    holders_.resize(tree_.holders.size());
    counts_.holders.reserve(tree_.holders.size());
    for (std::size_t number = 0; number < holders_.size(); ++number) {
      const HolderNode& holder = tree_.holders[number];
      if (holder.is_toll || holder.is_nominal) continue;
      const Storage& storage = *holder.storage;
      holders_[number].counts = &counts_.holders.emplace_back(HolderCounts{.component = storage.component,
                                                                           .tensor = storage.tensor,
                                                                           .location = storage.location,
                                                                           .is_home = holder.is_home(),
                                                                           .persistent = storage.persistent,
                                                                           .buffers = storage.buffers,
                                                                           .stages = holder.stages});
    }
    for (const ChainNode& chain : tree_.chains) {
      if (chain.chain->is_pipeline) count_pipeline(chain);
    }
    counts_.einsums.reserve(tree_.einsums.size());
    for (int einsum = 0; einsum < std::ssize(tree_.einsums); ++einsum) {
      within_limits(tree_, einsum, tree_.einsums[einsum].depth(), [&] { count_einsum(einsum); });
      // Reusing its memory keeps a long chain in the cache.
      tiling_.forget(einsum);
    }
    return std::move(counts_);
  }

 private:
  struct HolderState {
    HolderCounts* counts = nullptr;
    std::vector<Exchange> exchanges;
  };

  void count_einsum(int einsum) {
    node_ = &tree_.einsums[einsum];
    model_ = &tree_.architecture->models[node_->number];
    repeats_ = node_->einsum->instances;
    EinsumCounts& counts = counts_.einsums.emplace_back(EinsumCounts{node_->number, node_->component});
    count_fanouts(einsum, counts);
    if (node_->einsum->is_copy) {
      count_copy(einsum);
    } else {
      // Cutting changes no count, and the relation is simplest before it.
      const Keys settled = node_->split < 0 ? 0 : poly::before(tree_.chains[node_->split].depth);
      const Count computes = tiling_.operations(einsum, settled).count();
      counts.computes = computes * repeats_;
      if (settled != 0)
        counts.recomputes = (computes - tiling_.operations(einsum, 0).keep(0).count()) * repeats_;
      const bool one_at_a_time = node_->instance(node_->component) == 0;
      counts.steps = one_at_a_time
                         ? counts.computes
                         : tiling_.operations(einsum, node_->time).visits(node_->time).count() * repeats_;
      counts.traffic.reserve(2 * node_->holders.size());
      for (int operand = 0; operand < std::ssize(node_->holders); ++operand) count_operand({einsum, operand});
    }
    std::sort(counts.traffic.begin(), counts.traffic.end(), [](const Traffic& a, const Traffic& b) {
      return std::tie(a.component, a.tensor) < std::tie(b.component, b.tensor);
    });
  }

  void count_pipeline(const ChainNode& split) {
    PipelineCounts& counts = counts_.pipelines.emplace_back(PipelineCounts{.location = split.chain->end});
    for (const int stage : split.branches) counts.bounds.push_back(tree_.chains[stage].einsums.first);
    counts.bounds.push_back(split.einsums.last + 1);
    within_limits(tree_, split.einsums.last, split.depth, [&] {
      Relation arrivals;
      for (int einsum = split.einsums.first; einsum <= split.einsums.last; ++einsum) {
        const Keys time = tree_.einsums[einsum].time & poly::before(split.depth);
        arrivals = arrivals.unite(tiling_.operations(einsum, time).visits(time));
      }
      counts.arrivals = arrivals.count();
    });
  }

  void count_fanouts(int einsum, EinsumCounts& counts) const {
    Keys gated = 0;
    counts.fanouts.reserve(node_->dimensions.size());
    for (const DimensionNode& dimension : node_->dimensions) {
      FanoutUse& use = counts.fanouts.emplace_back(FanoutUse{dimension.dimension});
      if (dimension.loops != 0) {
        use.location = tree_.loops[node_->loops[poly::lowest(dimension.loops)]].loop->location;
        const auto coordinate = dimension.coordinate < 0
                                    ? tiling_.coordinate(*node_, dimension)
                                    : std::vector{poly::KeyTerm{dimension.coordinate, 1}};
        use.reach += tiling_.operations(einsum, dimension.keys()).greatest(coordinate);
      }
      if (!model_->dimensions[dimension.dimension].power_gateable) continue;
      gated |= dimension.keys();
      use.awake = tiling_.operations(einsum, gated).visits(gated).count();
    }
  }

  /// Books the einsum as the holder's next user, and gives what passes between the holder and its parent for
  /// it.
  Exchange visit_holder(int number) {
    const HolderNode& holder = tree_.holders[number];
    HolderState& state = holders_[number];
    HolderCounts& counts = *state.counts;
    if (counts.einsums.empty()) {
      Holding holding = within_limits(tree_, holder.uses[0].einsum, holder.depth, [&] {
        Holding found = analyze_holder(tiling_, holder, trace_);
        counts.tile = found.tiles.largest(poly::kAll);
        counts.live = holder.streamed == 0 ? counts.tile : streamed_size(tiling_, holder, trace_);
        return found;
      });
      const Stretch lifetime = holding.carries ? holder.carrying_lifetime : holder.lifetime;
      counts.first_live = lifetime.first;
      counts.last_live = lifetime.last;
      counts.einsums.reserve(holder.uses.size());
      state.exchanges = std::move(holding.exchanges);
    }
    counts.einsums.push_back(node_->number);
    if (holder.is_home()) return {};
    Exchange exchange = std::move(state.exchanges[counts.einsums.size() - 1]);
    if (counts.einsums.size() == holder.uses.size()) state.exchanges = std::vector<Exchange>();
    return exchange;
  }

  bool skips(int component) const { return model_->components[component].skip_initial_output_write; }

  /// The child's fills, as a component above it sees them. A toll passes only what the child takes.
  Remainder sent_down(const Child& child, bool would_skip, Keys distinct) const {
    const Remainder& fills = child.exchange.fills;
    return would_skip && skips(child.component) ? fills.keep(distinct)
                                                : Remainder{fills.whole.keep(distinct), {}};
  }

  // From the leaf up. A memory's counts are complete once it has served its child and met its own parent.
  void count_operand(Use use) {
    const int tensor = tree_.operand(use).tensor;
    Child child{node_->component, node_->time, nullptr, leaf_exchange(tiling_, use, trace_)};
    for (int number = node_->holders[use.operand]; number >= 0; number = tree_.holders[number].above) {
      const HolderNode& holder = tree_.holders[number];
      const int component = holder.storage->component;
      const Keys distinct = distinct_by(tree_, use, component, child.component, child.time);
      if (holder.is_nominal) {
        child = pass_nominal(holder, child, distinct, use);
        continue;
      }
      open(component, tensor);
      if (holder.is_toll) {
        pass_toll(holder, child, distinct, use.operand);
        continue;
      }
      HolderCounts& counts = *holders_[number].counts;
      const Count moved = meters_[kRead].add(sent_down(child, skips(component), distinct)) +
                          meters_[kWrite].add({child.exchange.drains.keep(distinct), {}});
      counts.served += moved * repeats_;
      if (child.counts != nullptr) child.counts->parent_moved += moved * repeats_;

      child = {component, holder.time, &counts, visit_holder(number)};
      const Exchange& own = child.exchange;
      counts.fills +=
          meters_[kWrite].add(skips(component) ? own.fills : Remainder{own.fills.whole, {}}) * repeats_;
      counts.drains += meters_[kRead].add({own.drains, {}}) * repeats_;
    }
    close();
  }

  /// It has no traffic of its own. Its tensor is an input.
  Child pass_nominal(const HolderNode& holder, const Child& child, Keys distinct, Use use) {
    if (child.counts != nullptr)
      child.counts->parent_moved += child.exchange.fills.whole.keep(distinct).count() * repeats_;
    if (holder.is_home()) return {};
    const auto place = std::ranges::find(holder.uses, use.einsum, &Use::einsum) - holder.uses.begin();
    std::vector<Exchange>& exchanges = holders_[&holder - tree_.holders.data()].exchanges;
    if (place == 0) exchanges = analyze_holder(tiling_, holder, trace_).exchanges;
    return {holder.storage->component, holder.time, nullptr, std::move(exchanges[place])};
  }

  void pass_toll(const HolderNode& toll, const Child& child, Keys distinct, int operand) {
    const OperandModel& charged = model_->components[toll.storage->component].operands[operand];
    if (charged.tolled_down) meters_[kRead].add(sent_down(child, true, distinct));
    if (charged.tolled_up) meters_[kRead].add({child.exchange.drains.keep(distinct), {}});
  }

  void count_copy(int einsum) {
    const Use input{einsum, 1 - node_->output};
    const int tensor = tree_.operand(input).tensor;
    const int from = tree_.tensors[tensor].home;
    const int to = tree_.tensors[tree_.operand({einsum, node_->output}).tensor].home;
    visit_holder(from);
    visit_holder(to);
    const int source = tree_.holders[from].storage->component;
    const int target = tree_.holders[to].storage->component;
    const Keys time = tree_.holders[from].time | tree_.holders[to].time;
    const int inner = std::max(source, target);
    const Relation moved =
        source == target ? Relation() : tiling_.touched(input, time | node_->instance(inner));
    for (const auto& [component, action] : {std::pair{source, kRead}, std::pair{target, kWrite}}) {
      open(component, tensor);
      meters_[action].add({moved.keep(distinct_by(tree_, input, component, inner, time)), {}});
    }
    close();
  }

  void open(int component, int tensor) {
    if (open_ && open_->component == component) return;
    close();
    open_ = Traffic{component, tensor};
    for (Meter& meter : meters_) meter.reset(node_->instance(component));
  }

  void close() {
    if (!open_) return;
    for (const int action : {kRead, kWrite}) {
      open_->total[action] = meters_[action].total() * repeats_;
      open_->busiest[action] = meters_[action].busiest() * repeats_;
    }
    counts_.einsums.back().traffic.push_back(*open_);
    open_.reset();
  }

  Tiling& tiling_;
  const Tree& tree_;
  const Trace& trace_;
  Counts counts_;
  std::vector<HolderState> holders_;

  // The einsum, and the component and tensor, being counted.
  const EinsumNode* node_ = nullptr;
  const ArchitectureModel* model_ = nullptr;
  Count repeats_;
  std::optional<Traffic> open_;
  std::array<Meter, 2> meters_;
};

}  // namespace

Keys distinct_by(const Tree& tree, Use use, int parent, int child, Keys time) {
  const EinsumNode& node = tree.einsums[use.einsum];
  const ArchitectureModel& model = tree.architecture->models[node.number];
  for (const DimensionNode& dimension : node.dimensions) {
    if (dimension.component > child) break;
    if (dimension.component <= parent || !model.dimensions[dimension.dimension].may_reuse[use.operand]) {
      time |= dimension.keys();
    }
  }
  return time;
}

Counts count_traffic(Tiling tiling, const Trace& trace) {
  return TrafficCounter(tiling, trace).run();
}

}  // namespace polyfuse::analysis
