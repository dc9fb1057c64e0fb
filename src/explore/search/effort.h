#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <thread>

#include "polyfuse/explore/search.h"

namespace polyfuse::mapper {

/// When to stop. Steps are counted so that their number does not depend on the threads.
class Effort {
 public:
  explicit Effort(const SearchOptions& options) : options_(options) {}

  /// Whether the time is up or the caller has cancelled. Any thread may ask.
  bool is_interrupted();
  /// The same, or out of steps.
  bool is_spent() { return is_interrupted() || is_out_of_steps(); }
  bool is_out_of_steps() const { return !options_.time_limit && steps_ >= most_steps_; }
  bool is_cancelled() const { return is_cancelled_; }

  void spend(std::int64_t steps) { steps_ += steps; }
  /// Lets what follows take this many steps.
  void allow(std::int64_t steps) { most_steps_ = steps_ + steps; }

  void report(int einsums_done);
  SearchProgress progress;

 private:
  const SearchOptions& options_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point next_question_ = start_;
  std::atomic<bool> is_cancelled_ = false;
  std::int64_t steps_ = 0;
  std::int64_t most_steps_ = 0;
};

}  // namespace polyfuse::mapper
