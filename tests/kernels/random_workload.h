#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engines/dice.h"

namespace polyfuse::testing {

enum class Kind { Matmul, Chain, SharedInput, Mask, KeptHalo, RecomputedHalo, WarpTiles };
inline constexpr std::array<std::string_view, 7> kKindNames = {
    "matmul", "chain", "shared input", "mask", "kept halo", "recomputed halo", "warp tiles"};

/// The input that the einsums of Kind::SharedInput share.
inline constexpr const char* kSharedInput = "In";

/// By variable, how many values it runs through.
using Extents = std::map<std::string, int>;

/// A sum of multiples of variables and an offset, which may then be divided or wrapped.
struct Subscript {
  std::vector<std::pair<int, std::string>> terms;
  int offset = 0;
  int divisor = 1;
  int modulus = 0;

  Subscript() = default;
  Subscript(const std::string& variable) : terms{{1, variable}} {}
  Subscript(const char* variable) : terms{{1, variable}} {}

  /// The variable, if that is all there is; otherwise empty.
  std::string lone() const;
  bool has(const std::string& variable) const;
  /// At least the distance from its first value to its last, both included.
  int span(const Extents& extents) const;
  std::string text() const;

  bool operator==(const Subscript&) const = default;
};

struct Access {
  std::string tensor;
  std::vector<Subscript> subscripts;
};

struct DrawnEinsum {
  Access output;
  std::vector<Access> inputs;
  std::string arithmetic;  ///< With {0}, {1} and so on for the inputs.
  Extents extents;
  std::string mask;
  bool is_max = false;
  std::vector<int> padded_sizes;  ///< If not empty, the first input is zero-padded around these sizes.
};

/// In a workload with a halo, the last einsum reads its first input through overlapping windows along each
/// of the `sliding` variables. In one with a mask, the last einsum has a mask.
struct DrawnWorkload {
  Kind kind = Kind::Matmul;
  std::vector<DrawnEinsum> einsums;  ///< Producers come before their consumers.
  std::map<std::string, std::string> types;
  std::vector<std::string> sliding;
  std::map<std::string, std::string> layouts;
  std::string quantization;  ///< An entry of that map, or empty.
  int unit = 1;              ///< Most sizes and tiles are multiples of it, so that vectors fit.

  std::string yaml() const;
};

/// Each tensor has ranks of its own, so that the sizes of a padded one bound nothing else.
std::string rank_name(const std::string& tensor, std::size_t rank);

/// Of any kind but Kind::WarpTiles, whose workloads are drawn together with their mappings.
DrawnWorkload random_workload(Dice& dice, Kind kind);

}  // namespace polyfuse::testing
