#pragma once

#include <cstdint>

#include "polyfuse/spec/error.h"
#include "polyfuse/spec/workload.h"

namespace polyfuse::simulator {

// These limits keep a simulation under about a gigabyte.

/// Operations, recomputed ones included. One with more than kAccessesPerOperation accesses counts as several.
inline constexpr std::uint64_t kMaxOperations = 4'000'000;
inline constexpr std::uint64_t kAccessesPerOperation = 4;
/// Points in the bounding boxes of all iteration spaces.
inline constexpr std::uint64_t kMaxBoxPoints = 32'000'000;
/// Iterations of temporal loops, and different iterations of spatial loops.
inline constexpr std::uint64_t kMaxMoments = 64'000'000;
inline constexpr std::uint64_t kMaxLanes = 500'000;

/// Counts something that the simulator has to keep, and refuses the design once there is too much of it.
class Budget {
 public:
  Budget(std::uint64_t limit, const char* unit) : limit_(limit), unit_(unit) {}

  void spend(std::uint64_t amount, const Location& culprit) {
    if (amount > limit_ - spent_) refuse(culprit);
    spent_ += amount;
  }
  [[noreturn]] void refuse(const Location& culprit) const;

 private:
  std::uint64_t limit_;
  const char* unit_;
  std::uint64_t spent_ = 0;
};

/// What one operation of an einsum counts towards kMaxOperations.
std::uint64_t operation_weight(const Einsum& einsum);

}  // namespace polyfuse::simulator
