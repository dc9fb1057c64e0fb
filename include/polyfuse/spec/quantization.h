#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "polyfuse/spec/spec.h"

// A quantized input W is stored as two *parts*, the tensors W.words and W.scales. Einsums and mappings name
// only W. Its holders keep the parts, down to the one that decodes on load, or else the Compute decodes.

namespace polyfuse {

inline constexpr int kWordBits = 32;

/// A value is a signed integer times its block's scale, rounded to the tensor's type.
struct Quantization {
  int bits = 8;         ///< Of an integer: 4 or 8.
  int packed_rank = 0;  ///< Neighbours along it share a word, from the low bits up. Index 0 starts one.
  /// By rank, the edge of the blocks, which start at index 0. Empty if there is one scale in all.
  std::vector<Index> block;
  ElementType scale_type = ElementType::F32;
  Location location;
  int words = -1;  ///< Positions in Workload::tensors, once add_parts() has run.
  int scales = -1;

  int per_word() const { return kWordBits / bits; }
  /// How many values along one of the tensor's ranks share an element of a part. The part must have ranks.
  Index divisor(int part, int rank) const {
    return part == scales ? block[rank] : rank == packed_rank ? per_word() : 1;
  }
  /// The element of a part that a value needs.
  Projection project(int part, const Projection& value) const;
};

/// Adds the parts after all other tensors, and after the other operands of the einsums that read them. The
/// architecture treats each as it does its tensor, but for the width. Loading a design calls it.
void add_parts(Spec& spec);

/// The spec as it was before add_parts().
Spec without_parts(Spec spec);

/// The mapping with each node of a quantized tensor replaced by nodes of what it keeps. So that every tensor
/// has a chain of holders from its home to its Compute, some are added that keep nothing: see is_nominal().
Mapping with_parts(const Workload& workload, Mapping mapping);

/// Whether a node from with_parts() keeps nothing, so that only what its parent and children do counts. That
/// is the home of the decoded values, and the last holder of a part where it is decoded on load.
inline bool is_nominal(const Workload& workload, const Storage& storage, bool is_home) {
  const Tensor& tensor = workload.tensors[storage.tensor];
  return tensor.part_of >= 0 ? storage.decode == Decode::OnLoad : is_home && tensor.quantization != nullptr;
}

/// The word of up to 32 / bits integers, which must fit.
std::uint32_t pack_word(std::span<const int> integers, int bits);

}  // namespace polyfuse
