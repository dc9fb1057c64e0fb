#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <utility>

#include "polyfuse/spec/index.h"

namespace polyfuse::simulator {

/// The number of an operation, an element, a moment, a lane or a place. The limits keep all below 2^32.
using Id = std::uint32_t;

/// Gives equal tuples equal numbers. A tuple is built one value at a time, from the empty one.
class TupleNumbering {
 public:
  static constexpr Id kEmpty = 0;

  /// A tuple that is new gets the next number.
  Id append(Id tuple, Index value) {
    return numbers_.try_emplace({tuple, value}, static_cast<Id>(numbers_.size() + 1)).first->second;
  }

 private:
  struct Hash {
    std::size_t operator()(const std::pair<Id, Index>& key) const noexcept {
      return key.first * std::size_t{0x9e3779b97f4a7c15} + static_cast<std::size_t>(key.second);
    }
  };

  std::unordered_map<std::pair<Id, Index>, Id, Hash> numbers_;
};

}  // namespace polyfuse::simulator
