#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "polyfuse/spec/error.h"
#include "polyfuse/spec/workload.h"

namespace polyfuse::simulator {

// These limits keep a simulation to a few minutes and about 2 GB.

/// Operations, recomputed ones included. One with more than kAccessesPerOperation accesses counts as several.
inline constexpr std::uint64_t kMaxOperations = 20'000'000;
inline constexpr std::uint64_t kAccessesPerOperation = 4;
/// Their accesses to any one tensor. Holders are counted one at a time, so these size the working memory.
inline constexpr std::uint64_t kMaxAccesses = 8'000'000;
/// Points in the bounding boxes of all iteration spaces.
inline constexpr std::uint64_t kMaxBoxPoints = 32'000'000;
/// Iterations of temporal loops, and different iterations of spatial loops.
inline constexpr std::uint64_t kMaxMoments = 64'000'000;
inline constexpr std::uint64_t kMaxLanes = 500'000;

/// Counts something that the simulator has to keep, and refuses the design once there is too much of it.
class Budget {
 public:
  Budget(std::uint64_t limit, std::string unit) : limit_(limit), unit_(std::move(unit)) {}

  void spend(std::uint64_t amount, const Location& culprit) {
    if (amount > limit_ - spent_) refuse(culprit);
    spent_ += amount;
  }
  [[noreturn]] void refuse(const Location& culprit) const;

 private:
  std::uint64_t limit_;
  std::string unit_;
  std::uint64_t spent_ = 0;
};

/// Enforces kMaxOperations and kMaxAccesses.
class OperationBudget {
 public:
  explicit OperationBudget(const Workload& workload);

  void spend(const Einsum& einsum, std::uint64_t operations, const Location& culprit);

 private:
  Budget operations_{kMaxOperations, "operations, recomputed ones included"};
  std::vector<Budget> accesses_;  ///< By tensor.
};

}  // namespace polyfuse::simulator
