#include "codegen/lower/walk.h"

#include <fmt/format.h>

#include "codegen/lower/build_ir.h"
#include "codegen/lower/compute.h"
#include "codegen/lower/labels.h"
#include "codegen/lower/rings.h"
#include "codegen/lower/visits.h"
#include "codegen/lower/warp_compute.h"

namespace polyfuse::codegen {
namespace {

using poly::before;

/// The holders whose visits begin, and those whose visits end, with a part of the tree.
struct Visits {
  std::vector<int> beginning;
  std::vector<int> ending;

  void add(const Dataflow& flow, int holder) {
    for (int part = holder; part >= 0; part = flow.holders()[part].next_part) {
      beginning.push_back(part);
      ending.push_back(part);
    }
  }
};

class Walker {
 public:
  explicit Walker(Site& site)
      : site_(site), flow_(site.flow), tree_(flow_.tree), barriers_(site.kernel.buffers) {}

  Code walk(Subtree part, Visits visits) {
    const Chain& chain = *tree_.chains[part.chain].chain;
    for (; part.node < chain.nodes.size(); ++part.node) {
      if (const auto* storage = std::get_if<Storage>(&chain.nodes[part.node])) {
        const int holder = flow_.holder_at(*storage);
        if (holder >= 0 && flow_.holders()[holder].is_on_chip()) visits.add(flow_, holder);
      } else if (std::get<Loop>(chain.nodes[part.node]).is_spatial()) {
        ++part.depth;
      } else {
        break;
      }
    }
    if (part.node == chain.nodes.size() && !chain.compute) return walk_split(part, visits);

    // Shared memory first, so that one barrier serves all of its fills. That keeps parents before children.
    const auto is_shared = [&](int holder) { return flow_.holders()[holder].is_shared(); };
    std::stable_partition(visits.beginning.begin(), visits.beginning.end(), is_shared);
    std::stable_partition(visits.ending.begin(), visits.ending.end(), is_shared);
    Code code;
    for (const int holder : visits.beginning) barriers_.append(code, begin_visit(site_, holder));
    barriers_.append(code, walk_inner(part));
    for (auto holder = visits.ending.rbegin(); holder != visits.ending.rend(); ++holder)
      barriers_.append(code, end_visit(site_, *holder));
    return code;
  }

 private:
  /// A visit lasts from the holder's first user to its last, as its allocation does.
  Code walk_split(const Subtree& split, const Visits& visits) {
    Code code;
    for (const int branch : tree_.chains[split.chain].branches) {
      const Stretch einsums = tree_.chains[branch].einsums;
      if (!is_within(einsums, split.einsums)) continue;
      Visits own = visits;
      std::erase_if(own.beginning,
                    [&](int holder) { return !is_within(flow_.holders()[holder].users().first, einsums); });
      std::erase_if(own.ending,
                    [&](int holder) { return !is_within(flow_.holders()[holder].users().last, einsums); });
      barriers_.append(code, walk({branch, 0, split.depth, einsums}, std::move(own)));
    }
    return code;
  }

  /// A temporal loop or a Compute.
  Code walk_inner(const Subtree& part) {
    const int einsum = part.einsums.first;
    const bool is_leaf = part.node == tree_.chains[part.chain].chain->nodes.size();
    const bool is_uniform = may_wait(part);
    Nest nest(site_.scope, site_.binding(einsum));
    const Rings rings(site_, is_leaf ? -1 : part.depth, part.einsums);
    Code ahead;
    std::string comment;
    if (is_leaf) {
      comment = fmt::format("{}: {}", short_location(tree_.leaf_location(einsum)),
                            einsum_text(flow_.spec.workload, *tree_.einsums[einsum].einsum));
    } else {
      if (!is_uniform) skip_idle_threads(nest, part);
      const Loop& loop = flow_.loop(einsum, part.depth);
      comment = loop_comment(loop);
      site_.time[part.depth] = open_loop(nest, part, is_uniform, rings, ahead);
      if (nest.repeats()) site_.scope.set_tile(site_.time[part.depth], loop.tile.size);
    }
    Code code;
    if (!nest.is_dead())
      code = !is_leaf                     ? walk_body(part, nest, rings)
             : flow_.is_warp_wide(einsum) ? compute_in_warp(site_, einsum)
                                          : compute(site_, einsum);
    site_.time.erase(part.depth);
    nest.body() = std::move(code.body);
    code.body = nest.finish();
    if (code.body.empty()) return {};
    code.body.insert(code.body.begin(), {ir::Comment{comment}});
    code.always_waits = code.always_waits && nest.is_entered();
    barriers_.append(ahead, std::move(code));
    return ahead;
  }

  Code walk_body(const Subtree& loop, const Nest& nest, const Rings& rings) {
    const Index copies = site_.unrolled_copies;
    site_.unrolled_copies *= nest.copies();
    Code code = rings.step();
    barriers_.append(code, walk({loop.chain, loop.node + 1, loop.depth + 1, loop.einsums}, {}));
    site_.unrolled_copies = copies;
    if (nest.repeats()) barriers_.repeat(code, loop.depth);
    return code;
  }

  /// Whether there may be a barrier beneath. Then all threads of a block must run the same iterations.
  bool may_wait(const Subtree& part) const {
    const auto is_shared_beneath = [&](const Holder& holder) {
      return holder.is_shared() && holder.node->depth > part.depth && is_within(holder.users(), part.einsums);
    };
    return part.einsums.first != part.einsums.last ||
           std::any_of(flow_.holders().begin(), flow_.holders().end(), is_shared_beneath);
  }

  /// Spares a thread the loop if it plainly has nothing to do there.
  void skip_idle_threads(Nest& nest, const Subtree& part) const {
    const int einsum = part.einsums.first;
    for (const Points& worker : site_.threads.workers(einsum)) nest.require(worker);
    const Domain busy(flow_.tiling().operations(einsum, before(part.depth)).visits(before(part.depth)));
    for (const Points& factor : busy.factors) {
      if (factor.is_convex()) nest.require(factor.substituted(nest.binding()));
    }
  }

  bool indexes_registers(const Subtree& part) const {
    for (const Holder& holder : flow_.holders()) {
      if (holder.memory != GpuMemory::Registers || holder.node->depth > part.depth) continue;
      for (const Use use : holder.node->uses) {
        if (!is_within(use.einsum, part.einsums)) continue;
        for (const Projection& projection : tree_.operand(use).projections) {
          const auto moves = [&](const IndexExpression& index) {
            return poly::has(flow_.slopes.of(use.einsum, index).loops, part.depth);
          };
          if (std::any_of(projection.begin(), projection.end(), moves)) return true;
        }
      }
    }
    return false;
  }

  /// Opens a loop over the iterations in which some einsum beneath has work, and gives their number.
  Form open_loop(Nest& nest, const Subtree& part, bool is_uniform, const Rings& rings, Code& ahead) {
    const int key = part.depth;
    Points iterations = Points::none();
    for (int einsum = part.einsums.first; einsum <= part.einsums.last; ++einsum) {
      const analysis::DimensionNode* blocks = flow_.dimension(einsum, GpuFanout::Blocks);
      Keys keys = before(key + 1);
      if (is_uniform) keys &= tree_.einsums[einsum].time | (blocks == nullptr ? 0 : blocks->loops);
      const Relation visits = flow_.tiling().operations(einsum, keys).visits(keys);
      if (visits.is_empty()) continue;
      Binding binding = site_.binding(einsum);
      binding[key] = variable(kUnbound);
      iterations = iterations | Domain(visits).around(key).substituted(binding);
    }
    const std::string name = counter_name(flow_.loop(part.einsums.first, key), GpuFanout::None);
    if (indexes_registers(part) && !iterations.is_empty()) {
      const Index count = iterations.range(variable(kUnbound)).last + 1;
      if (site_.may_unroll(count)) {
        LoopBounds bounds{{Form()}, {constant(count - 1)}};
        ahead = rings.start(bounds);
        return nest.count(name, count, true);
      }
    }
    LoopBounds bounds = nest.bounds(iterations);
    ahead = rings.start(bounds);
    return nest.run(name, bounds);
  }

  Site& site_;
  const Dataflow& flow_;
  const analysis::Tree& tree_;
  Barriers barriers_;
};

}  // namespace

ir::Body walk_tree(Site& site, const Launch& launch) {
  ir::Body body;
  for (const auto& [number, layout] : site.layouts) {
    const Holder& holder = site.flow.holders()[number];
    if (holder.is_registers() && holder.carrying_loops != 0) body.push_back({ir::Declare{layout.buffer}});
  }
  Visits above;
  for (const int holder : launch.holders) above.add(site.flow, holder);
  ir::append(body, Walker(site).walk(launch.tree, above).body);
  return body;
}

}  // namespace polyfuse::codegen
