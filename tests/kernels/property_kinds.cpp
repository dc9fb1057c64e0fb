#include "kernels/property_kinds.h"

#include <algorithm>

#include "polyfuse/analysis/plan.h"

namespace polyfuse::testing {
namespace {

int tensor_named(const Spec& spec, const std::string& name) {
  const std::vector<Tensor>& tensors = spec.workload.tensors;
  return static_cast<int>(std::ranges::find(tensors, name, &Tensor::name) - tensors.begin());
}

Chain& root_of(Spec& spec) {
  if (!spec.mapping) throw InternalError("a random design has no mapping");
  return spec.mapping->root;
}

/// Removes the tensor's holders from the chain, but for the first `kept`. Returns the removed ones.
std::vector<Storage> take_holders(Chain& chain, int tensor, int kept) {
  std::vector<Storage> taken;
  for (auto node = chain.nodes.begin(); node != chain.nodes.end();) {
    const Storage* holder = std::get_if<Storage>(&*node);
    if (holder != nullptr && holder->tensor == tensor && kept-- <= 0) {
      taken.push_back(*holder);
      node = chain.nodes.erase(node);
    } else {
      ++node;
    }
  }
  return taken;
}

/// The last einsum's producer comes just before it.
const EinsumCounts& last_producer(const Counts& counts) {
  return counts.einsums.at(counts.einsums.size() - 2);
}

/// What the halo's producer computes if its home retains nothing, and stands next to the sliding loop.
Count computes_with_home(const DrawnDesign& design, Spec spec, bool is_below_loop) {
  Chain& root = root_of(spec);
  Storage home =
      take_holders(root, tensor_named(spec, design.workload.einsums.back().inputs[0].tensor), 0).at(0);
  home.retain = false;
  int loops = 0;
  const auto loop = std::ranges::find_if(root.nodes, [&](const auto& node) {
    return std::holds_alternative<Loop>(node) && loops++ == design.sliding_loop;
  });
  root.nodes.insert(is_below_loop ? loop + 1 : loop, home);
  return last_producer(Plan(spec).run()).computes;
}

std::string lack_of_kept_halo(const DrawnDesign& design, const Spec& spec, const Counts& counts) {
  const Count once_per_walk = computes_with_home(design, spec, false);
  if (computes_with_home(design, spec, true) <= once_per_walk) return "its tiles have no halo to carry";
  return last_producer(counts).computes <= once_per_walk ? "" : "it recomputes along the sliding loop";
}

/// The fills of the shared input's first holder on the chip, if that stands above the first split or at the
/// top of each branch. Zero without such a holder.
Count shared_input_fills(Spec spec, bool is_in_branches) {
  Chain& root = root_of(spec);
  const int tensor = tensor_named(spec, kSharedInput);
  const std::vector<Storage> holders = take_holders(root, tensor, 1);
  if (holders.empty()) return 0;
  Storage holder = holders[0];
  holder.retain = false;
  holder.decode = Decode::OnRead;
  if (is_in_branches) {
    for (Chain& branch : root.branches) branch.nodes.insert(branch.nodes.begin(), holder);
  } else {
    root.nodes.emplace_back(holder);
  }
  Count fills;
  for (const HolderCounts& counted : Plan(spec).run().holders) {
    const bool is_input = counted.tensor == tensor || spec.workload.tensors[counted.tensor].part_of == tensor;
    if (is_input && counted.component == holder.component) fills += counted.fills;
  }
  return fills;
}

std::string lack_of_mask(const DrawnDesign& design, const Counts& counts) {
  Count box = 1;
  for (const auto& [variable, extent] : design.workload.einsums.back().extents) box *= extent;
  const Count computes = counts.einsums.back().computes;
  return computes > 0 && computes < box ? "" : "its mask removes nothing or everything";
}

}  // namespace

std::string lack_of_kind(const DrawnDesign& design, const Spec& spec, const Counts& counts) {
  switch (design.workload.kind) {
    case Kind::Matmul:
      return counts.einsums.size() == 1 && spec.workload.einsums[0].variables.size() >= 3 &&
                     spec.workload.einsums[0].reads.size() == 2
                 ? ""
                 : "it is not one product of two matrices";
    case Kind::Chain: {
      const auto passes_on = [](const HolderCounts& h) { return h.is_home && h.einsums.size() > 1; };
      return std::ranges::any_of(counts.holders, passes_on) ? "" : "no einsum reads another's result";
    }
    case Kind::SharedInput:
      return shared_input_fills(spec, false) < shared_input_fills(spec, true) ? ""
                                                                              : "no fill serves two einsums";
    case Kind::Mask: return lack_of_mask(design, counts);
    case Kind::KeptHalo: return lack_of_kept_halo(design, spec, counts);
    case Kind::RecomputedHalo: return last_producer(counts).recomputes > 0 ? "" : "it recomputes nothing";
    case Kind::WarpTiles: {
      const auto is_per_warp = [&](const HolderCounts& h) {
        return spec.architecture && spec.architecture->components[h.component].name == "Fragments";
      };
      return std::ranges::any_of(counts.holders, is_per_warp) ? "" : "no warp holds a tile";
    }
  }
  throw InternalError("unknown kind of design");
}

}  // namespace polyfuse::testing
