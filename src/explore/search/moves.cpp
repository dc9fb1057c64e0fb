#include "explore/search/moves.h"

#include <algorithm>

namespace polyfuse::mapper {
namespace {

/// One einsum beneath some fused loops.
struct View {
  std::vector<Index> steady;  ///< By variable.
  std::vector<Index> largest;
  std::vector<int> variables;  ///< By loop, as are the next two.
  std::vector<OpenLoop> loops;
  std::vector<FusedLoop> seen;
  std::array<std::array<Cut, kMostFused>, kMostOperands> cuts{};  ///< By operand and loop.
};

class MoveMaker {
 public:
  MoveMaker(const Problem& problem, int einsum, const Boundary& after, const MoveLimits& limits,
            const std::function<bool(const Move&)>& take)
      : problem_(problem),
        number_(einsum),
        einsum_(problem.workload.einsums[einsum]),
        nest_(problem.nest(einsum)),
        operands_(static_cast<int>(einsum_.operands.size())),
        after_(after),
        limits_(limits),
        take_(take) {
    for (int operand = 0; operand < operands_; ++operand) {
      const auto found = std::ranges::find(after.tensors, einsum_.operands[operand].tensor, &Placed::tensor);
      known_[operand] = found == after.tensors.end() ? nullptr : &*found;
    }
  }

  bool run() {
    View view{nest_.variable_extents, nest_.variable_extents};
    for (const OpenLoop& loop : after_.loops) {
      if (!enter(view, loop)) return false;
    }
    open_loops(view);
    return is_limited_;
  }

 private:
  const TensorFacts& facts(int operand) const { return problem_.tensors[einsum_.operands[operand].tensor]; }
  bool has_earlier_user(int operand) const { return facts(operand).users[0] < number_; }
  int owner(const OpenLoop& loop) const { return problem_.architecture.dimensions[loop.dimension].component; }

  Cut cut_of(const View& view, int operand, int variable, Index advance) const {
    const std::vector<Projection>& projections = einsum_.operands[operand].projections;
    Cut cut{.rank = Cut::kWhole};
    for (const Projection& projection : projections) {
      for (int rank = 0; rank < std::ssize(projection); ++rank) {
        const IndexExpression& index = projection[rank];
        if (!has(index.variables(), variable)) continue;
        if (cut.rank >= 0 || projections.size() > 1 || !index.quotients.empty()) return {.rank = Cut::kMixed};
        cut = {rank, 0, 1, 1};
        for (const auto& [other, coefficient] : index.terms) {
          const Index stride = std::abs(coefficient);
          if (other == variable) cut.advance = checked_multiply(stride, advance);
          cut.steady += stride * (view.steady[other] - 1);
          cut.largest += stride * (view.largest[other] - 1);
        }
        cut.largest = std::min(cut.largest, facts(operand).extents[rank]);
        cut.steady = std::min(cut.steady, cut.largest);
      }
    }
    return cut;
  }

  void add_loop(View& view, const OpenLoop& loop, int variable, const Cut& tiles, double trips) const {
    view.steady[variable] = tiles.steady;
    view.largest[variable] = tiles.largest;
    FusedLoop seen{nest_.axis_of[variable], loop.dimension, trips};
    for (std::size_t other = 0; other < nest_.axis_of.size(); ++other) {
      if (nest_.axis_of[other] != seen.axis) continue;
      seen.steady *= view.steady[other];
      seen.largest *= view.largest[other];
    }
    for (int operand = 0; operand < operands_; ++operand) {
      view.cuts[operand][view.loops.size()] = cut_of(view, operand, variable, tiles.advance);
    }
    view.variables.push_back(variable);
    view.loops.push_back(loop);
    view.seen.push_back(seen);
  }

  /// Puts the einsum under a loop that a later one has opened. Returns false if it cannot go there.
  bool enter(View& view, const OpenLoop& loop) const {
    const int depth = static_cast<int>(view.loops.size());
    const Placed* output = known_[nest_.output];
    if (output == nullptr || output->cuts[depth].rank == Cut::kUnseen) {  // A sink is cut by name.
      const std::vector<int>& names = problem_.names[number_];
      const int variable = static_cast<int>(std::ranges::find(names, loop.name) - names.begin());
      if (variable == std::ssize(names) || view.steady[variable] != loop.tile * loop.trips) return false;
      add_loop(view, loop, variable, {0, loop.tile, loop.tile, loop.tile}, static_cast<double>(loop.trips));
      return true;
    }
    Cut tiles = output->cuts[depth];
    if (tiles.rank < 0) return false;
    const IndexExpression& index = einsum_.operands[nest_.output].projections[0][tiles.rank];
    const int variable = sole_variable(index);
    if (variable < 0 || std::abs(index.terms[0].coefficient) != 1 || nest_.axis_of[variable] < 0)
      return false;
    const auto extent = static_cast<double>(view.steady[variable]);
    auto trips = static_cast<double>(loop.trips);
    if (tiles.overlaps() && (output->depth <= depth || (output->depth == depth + 1 && !output->recomputes))) {
      if (loop.dimension >= 0) return false;
      tiles.steady = tiles.advance;
      trips = std::max(1.0, extent / static_cast<double>(tiles.steady));
    }
    tiles.largest = std::min(tiles.largest, view.largest[variable]);
    tiles.steady = std::min(tiles.steady, tiles.largest);
    add_loop(view, loop, variable, tiles, trips);
    return true;
  }

  bool gains_from_loops(const Anchor& anchor) const {
    return !problem_.sharing.is_roomy[anchor.component] || problem_.is_in_fanout(anchor.component);
  }

  /// Whether an anchor can stand at this depth among these loops.
  bool suits(const View& view, int operand, const Anchor& anchor, int depth) const {
    for (int loop = 0; loop < std::ssize(view.loops); ++loop) {
      const Cut& cut = view.cuts[operand][loop];
      if (loop < depth && (cut.rank < 0 || (anchor.backing >= 0 && cut.overlaps()))) return false;
      // The loops that choose its instance, and no other spatial ones, stand above it.
      if (view.loops[loop].dimension >= 0 && (owner(view.loops[loop]) <= anchor.component) != (loop < depth))
        return false;
    }
    return true;
  }

  bool may_be_fused(int operand, const Anchor& anchor) const {
    const bool is_persistent_home =
        anchor.backing < 0 && problem_.workload.tensors[einsum_.operands[operand].tensor].persistent;
    return has_earlier_user(operand) && (facts(operand).is_intermediate() || anchor.backing >= 0) &&
           !is_persistent_home && anchor.component != problem_.top && gains_from_loops(anchor);
  }

  /// A loop is opened only for the sake of an anchor beneath it.
  bool has_a_purpose(const View& view) const {
    for (int operand = 0; operand < operands_; ++operand) {
      if (known_[operand] != nullptr) continue;
      for (const Anchor& anchor : facts(operand).anchors) {
        if (may_be_fused(operand, anchor) &&
            suits(view, operand, anchor, static_cast<int>(view.loops.size())))
          return true;
      }
    }
    return false;
  }

  bool may_open(const View& view, int variable, int dimension) const {
    const int axis = nest_.axis_of[variable];
    if (axis < 0) return false;
    const bool is_parallel = has(nest_.operands[nest_.output].relevant(), axis);
    const auto slides = [&](const Footprint& operand) { return has(operand.windowed, axis); };
    if (!is_parallel && std::ranges::any_of(nest_.operands, slides)) return false;
    for (std::size_t loop = 0; loop < view.loops.size(); ++loop) {
      if (view.variables[loop] == variable && view.loops[loop].dimension == dimension) return false;
      // A kernel's blocks come first.
      if (dimension >= 0 && view.loops[loop].dimension < 0 && problem_.architecture.is_gpu()) return false;
    }
    return true;
  }

  void open_loops(const View& view) {
    choose_anchors(view, 0, added_);
    const bool is_at_limit = std::ssize(view.loops) >= limits_.fused_loops;
    if ((is_at_limit && is_limited_) || std::ssize(view.loops) == kMostFused || !has_a_purpose(view)) return;
    for (int dimension = -1; dimension < std::ssize(problem_.architecture.dimensions); ++dimension) {
      const bool is_bounded =
          dimension >= 0 && problem_.architecture.dimensions[dimension].gpu != GpuFanout::Blocks;
      for (int variable = 0; variable < std::ssize(view.steady); ++variable) {
        if (!may_open(view, variable, dimension)) continue;
        for (const Index trips : divisors(view.steady[variable])) {
          if (is_stopped_ || (is_bounded && trips > nest_.model->dimensions[dimension].fanout)) break;
          if (trips == 1) continue;
          const Index tile = view.steady[variable] / trips;
          View& inner = inner_views_[view.loops.size()] = view;
          add_loop(inner, {problem_.names[number_][variable], dimension, tile, trips}, variable,
                   {0, tile, tile, tile}, static_cast<double>(trips));
          if (!has_a_purpose(inner)) break;
          if (is_at_limit) {
            is_limited_ = true;
            return;
          }
          open_loops(inner);
        }
      }
    }
  }

  Placed place(const View& view, int operand, const Anchor& anchor, int depth) const {
    const int tensor = einsum_.operands[operand].tensor;
    Placed placed{tensor, anchor, depth, false, depth};
    const bool is_counted = anchor.backing >= 0 || !problem_.workload.tensors[tensor].persistent;
    if (problem_.sharing.pool_of[anchor.component] < 0 || !is_counted) return placed;
    placed.bits = facts(operand).bits[anchor.component];
    for (int rank = 0; rank < std::ssize(facts(operand).extents); ++rank) {
      Index extent = facts(operand).extents[rank];
      for (int loop = 0; loop < depth; ++loop) {
        if (view.cuts[operand][loop].rank == rank) extent = view.cuts[operand][loop].largest;
      }
      placed.bits *= static_cast<double>(extent);
    }
    return placed;
  }

  void choose_anchors(const View& view, int operand, std::vector<Placed>& added) {
    if (is_stopped_) return;
    if (operand == operands_) return finish(view, added);
    if (const Placed* known = known_[operand]) {
      if (suits(view, operand, known->anchor, known->depth)) choose_anchors(view, operand + 1, added);
      return;
    }
    for (const Anchor& anchor : facts(operand).anchors) {
      const int deepest = may_be_fused(operand, anchor) ? static_cast<int>(view.loops.size()) : 0;
      for (int depth = 0; depth <= deepest; ++depth) {
        if (!suits(view, operand, anchor, depth)) continue;
        added.push_back(place(view, operand, anchor, depth));
        const bool has_halo = depth > 0 && view.cuts[operand][depth - 1].overlaps();
        if (!has_halo || view.loops[depth - 1].dimension < 0) {
          if (has_halo) added.back().live_depth = 0;  // What carries over stays through all loops.
          choose_anchors(view, operand + 1, added);
        }
        if (has_halo) {
          added.back().recomputes = true;
          added.back().live_depth = depth;
          choose_anchors(view, operand + 1, added);
        }
        added.pop_back();
      }
      if (limits_.is_apart) break;
    }
  }

  /// Notes how the einsum reads a tensor. Returns false if its anchor's tile would not serve it.
  static bool add_cuts(Placed& tensor, const std::array<Cut, kMostFused>& cuts, int loops) {
    for (int loop = 0; loop < loops; ++loop) {
      Cut& known = tensor.cuts[loop];
      const Cut& own = cuts[loop];
      if (known.rank == Cut::kUnseen) known = own;
      if (known.rank == own.rank && known.advance == own.advance && known.steady >= own.steady &&
          known.largest >= own.largest)
        continue;
      if (loop < tensor.depth) return false;
      known = {.rank = Cut::kMixed};
    }
    return true;
  }

  /// The depths at which no other einsum would be beneath a holder of the operand.
  Mask liftable(const View& view, int operand, int closing_depth) const {
    const bool only_writer_is_earlier =
        facts(operand).is_intermediate() && facts(operand).users[1] == number_;
    Mask depths = 0;
    for (int loop = 0; loop < std::ssize(view.loops); ++loop) {
      if (known_[operand] != nullptr && known_[operand]->cuts[loop].rank != Cut::kUnseen) continue;
      if (!has_earlier_user(operand) || closing_depth <= loop ||
          (only_writer_is_earlier && view.cuts[operand][loop].rank < 0))
        depths |= bit(loop);
    }
    return depths;
  }

  void finish(const View& view, const std::vector<Placed>& added) {
    const int depth = static_cast<int>(view.loops.size());
    const auto is_innermost = [&](const Placed& tensor) { return tensor.depth == depth; };
    if (view.loops.size() > after_.loops.size() && std::ranges::none_of(added, is_innermost)) return;

    Move& move = move_;
    Site& site = move.site;
    site.nest = problem_.nest_of[number_];
    site.loops = view.seen;
    site.pinned = problem_.top;
    site.room = problem_.capacities;
    std::vector<Placed>& live = move.before.tensors;

    live = after_.tensors;
    live.insert(live.end(), added.begin(), added.end());
    for (const Placed& tensor : live) {
      const int pool = problem_.sharing.pool_of[tensor.anchor.component];
      if (pool >= 0) site.room[pool] -= tensor.bits;
      if (pool >= 0 && site.room[pool] < 0) return;
      if (tensor.depth > 0) site.pinned = std::max(site.pinned, tensor.anchor.component);
    }
    site.anchors.clear();
    for (int operand = 0; operand < operands_; ++operand) {
      Placed& tensor = *std::ranges::find(live, einsum_.operands[operand].tensor, &Placed::tensor);
      if (operand != nest_.output && !add_cuts(tensor, view.cuts[operand], depth)) return;
      site.anchors.push_back(anchor_for(problem_, number_, tensor.tensor, tensor.anchor));
      site.depths[operand] = tensor.depth;
      site.pinned = std::max(site.pinned, tensor.anchor.component);
    }
    std::erase_if(live,
                  [&](const Placed& tensor) { return problem_.tensors[tensor.tensor].users[0] == number_; });
    std::ranges::sort(live, {}, &Placed::tensor);
    int closing_depth = 0;
    for (const Placed& tensor : live) closing_depth = std::max(closing_depth, tensor.depth);
    for (Placed& tensor : live) std::fill(tensor.cuts.begin() + closing_depth, tensor.cuts.end(), Cut{});
    for (int operand = 0; operand < operands_; ++operand)
      site.liftable[operand] = liftable(view, operand, closing_depth);

    move.before.loops.assign(view.loops.begin(), view.loops.begin() + closing_depth);
    move.loops = view.loops;
    move.added = added;
    move.steady = view.steady;
    move.largest = view.largest;
    is_stopped_ = !take_(move);
  }

  const Problem& problem_;
  int number_;
  const Einsum& einsum_;
  const Nest& nest_;
  int operands_;
  const Boundary& after_;
  const MoveLimits& limits_;
  const std::function<bool(const Move&)>& take_;
  std::array<const Placed*, kMostOperands> known_{};  ///< Null for an operand that no later einsum uses.
  // These are here so that their memory is used again.
  std::array<View, kMostFused> inner_views_;
  std::vector<Placed> added_;
  Move move_;

  bool is_stopped_ = false;
  bool is_limited_ = false;
};

}  // namespace

bool for_each_move(const Problem& problem, int einsum, const Boundary& after, const MoveLimits& limits,
                   const std::function<bool(const Move&)>& take) {
  return MoveMaker(problem, einsum, after, limits, take).run();
}

Anchor anchor_for(const Problem& problem, int einsum, int tensor, Anchor anchor) {
  if (anchor.backing >= 0 && problem.workload.einsums[einsum].is_copy) return {anchor.backing};
  anchor.pays = anchor.backing >= 0 && problem.tensors[tensor].payer == einsum;
  return anchor;
}

}  // namespace polyfuse::mapper
