#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>

// The limits on the work of counting. Each single step has a limit in operations. The whole has one in
// processor time, because the operations that isl counts take from 0.3 to over 10 microseconds each.

namespace polyfuse::poly {

/// The user's multiple of every limit on work.
extern std::atomic<double> work_factor;

/// A limit in operations, times `work_factor`.
long raised(long limit);

/// Throws the LimitError for a limit that `work_factor` raises.
[[noreturn]] void out_of_work(const std::string& cause);

/// While it lives, counting on its thread may take only so much processor time. The clock starts at the first
/// check, so plain boxes, which make none, pay nothing. Within another allowance, the outer one rules.
class Allowance {
 public:
  /// A long network gets more, and `scale` multiplies the time.
  explicit Allowance(std::size_t einsums, double scale = 1);
  Allowance(const Allowance&) = delete;
  Allowance& operator=(const Allowance&) = delete;
  ~Allowance();

  /// Throws LimitError once this thread's allowance, if it has one, is spent.
  static void check();
  /// The same, and from now on isl is stopped in the middle of an operation when the time is up.
  static void check_and_watch_isl();

 private:
  using Seconds = std::chrono::duration<double>;
  class Watchdog;

  Seconds limit_;
  Seconds deadline_{};  // On the thread's clock. Zero until the first check.
  std::unique_ptr<Watchdog> watchdog_;
};

}  // namespace polyfuse::poly
