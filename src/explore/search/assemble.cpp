#include "explore/search/assemble.h"

#include <algorithm>
#include <numeric>

namespace polyfuse::mapper {
namespace {

using Nodes = std::vector<std::variant<Loop, Storage>>;

void append_by_memory(std::vector<Storage> holders, Nodes& nodes) {
  std::ranges::stable_sort(holders, {}, &Storage::component);
  nodes.insert(nodes.end(), holders.begin(), holders.end());
}

/// The nodes that belong to one einsum alone.
class OwnNodes {
 public:
  OwnNodes(const Problem& problem, int einsum, const Choice& choice)
      : architecture_(problem.architecture),
        einsum_(problem.workload.einsums[einsum]),
        nest_(problem.nest(einsum)),
        move_(*choice.move),
        partial_(*choice.partial),
        route_(*partial_.route),
        left_(move_.steady),
        spread_(*partial_.spread) {
    for (const auto& [dimension, factors] : fused_spread(move_.site).factors) {
      Extents& own = spread_[std::ranges::find(route_.dimensions, dimension) - route_.dimensions.begin()];
      for (int axis = 0; axis < nest_.axes; ++axis) own[axis] /= factors[axis];
    }
    for (const Anchor& anchor : move_.site.anchors) lowest_.push_back(route_.level_of(anchor.component));
  }

  /// Call it for ascending depths.
  void add_lifted(int depth, std::vector<Storage>& holders) {
    for (const Step& step : partial_.steps) {
      if (step.operand < 0 || step.depth != depth) continue;
      add_tolls(step.operand, step.level, holders);
      holders.push_back(take(step.operand, step.level));
      if (step.retains) holders.back().retain = true;
    }
  }

  void add_branch(Chain& chain) {
    const int depth = static_cast<int>(move_.loops.size());
    std::vector<Storage> holders;
    add_lifted(depth, holders);
    append_by_memory(holders, chain.nodes);
    for (std::size_t variable = 0; variable < left_.size(); ++variable) {
      // A first tile is longer by its halo. This loop cuts it to the size of the others.
      if (move_.largest[variable] > left_[variable]) chain.nodes.emplace_back(loop(variable, -1));
    }
    if (architecture_.is_gpu())
      add_fanouts(architecture_.dimensions[route_.dimensions[0]].component, chain.nodes);
    for (const Step& step : partial_.steps) {
      if (step.depth <= depth) continue;
      if (step.operand < 0) {
        add_loops(step.axis, step.trips, -1, chain.nodes);
      } else {
        go_down_to(step.level, chain.nodes);
        chain.nodes.emplace_back(take(step.operand, step.level));
      }
    }
    Extents in_time = ones();
    for (std::size_t variable = 0; variable < left_.size(); ++variable) {
      if (nest_.axis_of[variable] >= 0) in_time[nest_.axis_of[variable]] *= left_[variable];
    }
    for (int axis = 0; axis < nest_.axes; ++axis) {
      for (std::size_t place = fanouts_done_; place < spread_.size(); ++place)
        in_time[axis] /= spread_[place][axis];
      add_loops(axis, in_time[axis], -1, chain.nodes);
    }
    go_down_to(static_cast<int>(route_.levels.size()), chain.nodes);
  }

 private:
  Loop loop(std::size_t variable, int dimension) const {
    return {{einsum_.variables[variable]}, {left_[variable], left_[variable]}, dimension};
  }

  void add_loops(int axis, Index trips, int dimension, Nodes& nodes) {
    for (std::size_t variable = 0; variable < left_.size(); ++variable) {
      const Index part = nest_.axis_of[variable] == axis ? std::gcd(trips, left_[variable]) : 1;
      if (part == 1) continue;
      trips /= part;
      left_[variable] /= part;
      nodes.emplace_back(loop(variable, dimension));
    }
  }

  void add_fanouts(int innermost, Nodes& nodes) {
    for (; fanouts_done_ < spread_.size(); ++fanouts_done_) {
      const int dimension = route_.dimensions[fanouts_done_];
      if (architecture_.dimensions[dimension].component > innermost) return;
      for (int axis = 0; axis < nest_.axes; ++axis)
        add_loops(axis, spread_[fanouts_done_][axis], dimension, nodes);
    }
  }

  Storage take(int operand, int level) {
    lowest_[operand] = level;
    return {route_.levels[level], einsum_.operands[operand].tensor};
  }

  /// The tolls that an operand meets before `end` or its next memory.
  void add_tolls(int operand, int end, std::vector<Storage>& nodes) {
    for (int level = lowest_[operand] + 1; level < end; ++level) {
      if (!has((*partial_.held)[route_.levels[level]], operand)) continue;
      if (!is_toll(architecture_, route_.levels[level])) return;
      nodes.push_back(take(operand, level));
    }
  }

  /// Adds the fanouts and the tolls that lie outside a level, or outside the Compute.
  void go_down_to(int level, Nodes& nodes) {
    std::vector<Storage> tolls;
    for (int operand = 0; operand < std::ssize(lowest_); ++operand) add_tolls(operand, level, tolls);
    std::ranges::stable_sort(tolls, {}, &Storage::component);
    for (const Storage& toll : tolls) {
      add_fanouts(toll.component, nodes);
      nodes.emplace_back(toll);
    }
    add_fanouts(level < std::ssize(route_.levels) ? route_.levels[level] : route_.compute, nodes);
  }

  const Architecture& architecture_;
  const Einsum& einsum_;
  const Nest& nest_;
  const Move& move_;
  const Partial& partial_;
  const Route& route_;
  std::vector<Index> left_;  ///< By variable.
  Spread spread_;            ///< Without the fused loops.
  std::size_t fanouts_done_ = 0;
  std::vector<int> lowest_;  ///< By operand, the level of its last node so far.
};

class Assembler {
 public:
  Assembler(const Problem& problem, const Joined& joined) : problem_(problem), choices_(joined.choices) {
    for (int einsum = 0; einsum < problem.einsums(); ++einsum)
      own_.emplace_back(problem, einsum, choices_[einsum]);
  }

  /// Adds the einsums from `first` to before `end`, which share `depth` loops.
  void add_group(int first, int end, int depth, Chain& chain) {
    append_by_memory(anchors(first, end, depth), chain.nodes);
    std::vector<int> starts;
    for (int einsum = first; einsum < end; ++einsum) {
      if (einsum == first || std::ssize(move(einsum).before.loops) == depth) starts.push_back(einsum);
    }
    starts.push_back(end);
    for (std::size_t part = 0; part + 1 < starts.size(); ++part) {
      add_part(starts[part], starts[part + 1], depth,
               starts.size() == 2 ? chain : chain.branches.emplace_back());
    }
  }

 private:
  const Move& move(int einsum) const { return *choices_[einsum].move; }

  std::vector<Storage> anchors(int first, int end, int depth) const {
    std::vector<Storage> holders;
    for (int einsum = first; einsum < end; ++einsum) {
      for (const Placed& placed : move(einsum).added) {
        const bool persistent = problem_.workload.tensors[placed.tensor].persistent;
        const bool is_home = placed.anchor.backing < 0;
        if (!is_home && depth == 0) holders.push_back({placed.anchor.backing, placed.tensor, persistent});
        if (placed.depth != depth) continue;
        holders.push_back({placed.anchor.component, placed.tensor, persistent && is_home});
        if (placed.recomputes) holders.back().retain = false;
      }
    }
    std::ranges::sort(holders, {}, [](const Storage& holder) {
      return std::tuple(holder.component, !holder.persistent, holder.retain, holder.tensor);
    });
    return holders;
  }

  void add_part(int first, int end, int depth, Chain& chain) {
    if (std::ssize(move(first).loops) == depth) {
      own_[first].add_branch(chain);
      chain.compute = {first, choices_[first].partial->route->compute};
      return;
    }
    std::vector<Storage> lifted;
    for (int einsum = first; einsum < end; ++einsum) own_[einsum].add_lifted(depth, lifted);
    append_by_memory(lifted, chain.nodes);
    const OpenLoop& loop = move(end - 1).loops[depth];
    const std::vector<int>& names = problem_.names[end - 1];
    const std::string& name =
        problem_.workload.einsums[end - 1].variables[std::ranges::find(names, loop.name) - names.begin()];
    chain.nodes.emplace_back(Loop{{name}, {loop.tile, loop.tile}, loop.dimension});
    add_group(first, end, depth + 1, chain);
  }

  const Problem& problem_;
  const std::vector<Choice>& choices_;
  std::vector<OwnNodes> own_;
};

}  // namespace

Mapping assemble(const Problem& problem, const Joined& joined) {
  Mapping mapping;
  Assembler(problem, joined).add_group(0, problem.einsums(), 0, mapping.root);
  return mapping;
}

}  // namespace polyfuse::mapper
