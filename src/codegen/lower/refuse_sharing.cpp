#include <fmt/core.h>

#include "codegen/lower/refusals.h"

namespace polyfuse::codegen {
namespace {

using poly::bit;

[[noreturn]] void refuse_holder(const Dataflow& flow, const Holder& holder, std::string_view why) {
  throw InputError(holder.location(),
                   fmt::format("tensor '{}' in '{}' {}", flow.tree.tensor_name(holder.tensor),
                               flow.tree.component_name(holder.node->storage->component), why));
}

/// The innermost loop `among` that gives some point of the relation more than once, alone or with those
/// inside it.
int repeating_key(const Relation& relation, Keys among) {
  const Count points = relation.count();
  Keys dropped = bit(poly::highest(among));
  while (dropped != among && relation.keep(~dropped).count() == points)
    dropped |= bit(poly::highest(among & ~dropped));
  return poly::lowest(dropped);
}

/// Each thread starts its own sum of an element, so only one may add to it.
void check_one_writer(const Dataflow& flow, int einsum) {
  const analysis::TensorNode& tensor = flow.tree.output(einsum);
  const analysis::HolderNode& home = flow.tree.holders[tensor.home];
  const std::string& name = flow.tree.tensor_name(home.storage->tensor);
  const Keys visit = home.time | flow.spatial_loops(einsum, home.storage->component);
  const Keys threads = flow.spatial_loops(einsum, flow.tree.einsums[einsum].component) & ~visit;
  const Relation written = flow.touched(flow.output(einsum), visit | threads);
  if (threads != 0 && written.count() != written.keep(visit).count()) {
    const Loop& loop = flow.loop(einsum, repeating_key(written, threads));
    const bool is_blocks = flow.tree.architecture->dimensions[loop.dimension].gpu == GpuFanout::Blocks;
    throw InputError(
        loop.location,
        fmt::format("the spatial loop over '{}' gives several {} a part of one element of tensor '{}', "
                    "and nothing combines their parts; make the loop temporal, or give the parts a rank "
                    "of their own and reduce it in another einsum",
                    analysis::loop_name(loop), is_blocks ? "blocks" : "threads", name));
  }
  if (tensor.is_intermediate() || home.time == 0 || written.count() == written.keep(~home.time).count())
    return;
  const Loop& loop = flow.loop(einsum, repeating_key(written, home.time));
  throw InputError(
      home.storage->location,
      fmt::format("each visit of the home of tensor '{}' starts its sums again, but the loop over '{}' "
                  "at {} comes back to them; move this !Storage above that loop",
                  name, analysis::loop_name(loop), loop.location.str()));
}

/// No thread may need what another has made and still has in its registers.
void check_no_handover(const Dataflow& flow, const Holder& holder) {
  const analysis::HolderNode& node = *holder.node;
  const Keys home = flow.tree.holders[flow.tree.tensors[holder.tensor].home].instance;
  if (holder.carrying_loops == 0) {
    if (holder.fills.intersect(holder.drains.keep(node.time | home)).is_empty()) return;
  } else {
    const Relation held = holder.tiles.keep(node.instance).intersect(flow.writable(holder.tensor));
    if (held.count() == held.keep(home).count()) return;
  }
  throw InputError(
      holder.location(),
      fmt::format("a thread would read an element of tensor '{}' that another has made and still holds "
                  "in '{}'; move this !Storage into the branches, or spread the einsums over the "
                  "threads alike",
                  flow.tree.tensor_name(holder.tensor), flow.tree.component_name(node.storage->component)));
}

/// What a holder keeps from visit to visit must have reached its parent before that is read or drained.
void check_drained_in_time(const Dataflow& flow, const Holder& holder) {
  const auto refuse = [&](const std::string& event) {
    throw InputError(
        holder.location(),
        fmt::format("this !Storage still retains new values of tensor '{}' when {}; remove 'retain', or "
                    "move it above the loop whose steps it retains over",
                    flow.tree.tensor_name(holder.tensor), event));
  };
  const Holder& parent = flow.holders()[holder.parent];
  if (!parent.drains.is_subset(holder.drains.keep(parent.node->keys())))
    refuse(fmt::format("its parent at {} drains them", parent.location().str()));

  const std::vector<int>& own = flow.tree.einsums[holder.users().first].loops;
  for (const Use reader : flow.tree.tensors[holder.tensor].readers) {
    if (reader.einsum <= holder.users().last) continue;
    const std::vector<int>& other = flow.tree.einsums[reader.einsum].loops;
    const auto parting = std::mismatch(own.begin(), own.end(), other.begin(), other.end()).first;
    const Keys common = holder.node->time & poly::before(static_cast<int>(parting - own.begin()));
    const Keys keys = common | holder.node->instance;
    if (!flow.tiling().touched(holder.node->uses[0], keys).is_subset(holder.drains.keep(keys)))
      refuse(fmt::format("einsum '{}' reads them from further out", flow.tree.einsum_name(reader.einsum)));
    return;
  }
}

}  // namespace

void check_warp_tiles(const Dataflow& flow, Target target) {
  for (const Holder& holder : flow.holders()) {
    const int whole = flow.spec.workload.tensors[holder.tensor].part_of;
    if (!holder.is_per_warp || whole < 0 || holder.node->is_nominal) continue;
    throw InputError(
        holder.location(),
        fmt::format("tensor '{}' would stay packed here, but the lanes of a warp work on decoded values; "
                    "give this !Storage 'decode: on_load'",
                    flow.tree.tensor_name(whole)));
  }
  for (const Holder& holder : flow.holders()) {
    const bool is_below_warp = holder.parent >= 0 && flow.holders()[holder.parent].is_per_warp;
    if (is_below_warp && !holder.is_per_warp)
      refuse_holder(flow, holder,
                    "would be copied from a warp's registers to one lane's; remove this !Storage");
    if (!holder.is_per_warp) continue;
    if (target == Target::OpenCl) {
      refuse_holder(flow, holder,
                    "is spread over the lanes of a warp, and OpenCL C 1.2 has no instructions that "
                    "they run together; use --target cuda, or per-lane registers");
    }
    if (holder.node->is_nominal) continue;
    if (holder.carrying_loops != 0) {
      refuse_holder(flow, holder,
                    "is retained from visit to visit, which a warp's registers cannot be; give it "
                    "'retain: false', or move it above that loop");
    }
    for (const Use use : holder.node->uses) {
      for (int operand = 0; operand < std::ssize(flow.tree.einsums[use.einsum].holders); ++operand) {
        const Holder& other = flow.holders()[flow.innermost({use.einsum, operand})];
        const bool is_part = flow.spec.workload.tensors[other.tensor].part_of >= 0;
        if (other.is_per_warp || is_part || other.tensor == holder.tensor) continue;
        refuse_holder(flow, holder,
                      fmt::format("makes the lanes of a warp run einsum '{}' together, so they need all of "
                                  "its tensors there; hold '{}' in that memory too",
                                  flow.tree.einsum_name(use.einsum), flow.tree.tensor_name(other.tensor)));
      }
    }
  }
}

void check_rings(const Dataflow& flow, const Launch& launch) {
  const Stretch einsums = launch.tree.einsums;
  for (const Holder& holder : flow.holders()) {
    if (holder.node->storage->buffers == 1 || !holder.is_on_chip() || !is_within(holder.users(), einsums))
      continue;
    const auto refuse = [&](std::string_view why, std::string_view change) {
      refuse_holder(flow, holder,
                    fmt::format("has several buffers, but cannot be filled ahead: {}; {}", why, change));
    };
    if (is_within(flow.tree.tensors[holder.tensor].writer, einsums))
      refuse("the same launch makes it", "remove 'buffers'");
    const int source = holder.decodes() ? flow.holders()[holder.words].parent : holder.parent;
    if (flow.holders()[source].memory != GpuMemory::Global)
      refuse("it comes from shared memory", "give 'buffers' to the outer !Storage");
    if (holder.carrying_loops != 0) refuse("it is retained", "remove 'retain' or 'buffers'");
    if (holder.ring_key() < launch.tree.depth)
      refuse("no temporal loop of its kernel is above it", "move it under one, or remove 'buffers'");
  }
}

void check_ownership(const Dataflow& flow) {
  for (int einsum = 0; einsum < std::ssize(flow.tree.einsums); ++einsum) check_one_writer(flow, einsum);
  for (const Holder& holder : flow.holders()) {
    if (!holder.has_producer || holder.parent < 0) continue;
    if (holder.memory == GpuMemory::Registers && holder.node->uses.size() > 1)
      check_no_handover(flow, holder);
    if (holder.carrying_loops != 0) check_drained_in_time(flow, holder);
  }
}

}  // namespace polyfuse::codegen
