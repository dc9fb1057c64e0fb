#pragma once

#include <chrono>
#include <cstdint>

namespace polyfuse::app {

/// One line on standard error. It appears only on a terminal, and if the work takes a while.
class ProgressBar {
 public:
  /// `earlier` points were done before this run.
  explicit ProgressBar(std::uint64_t earlier);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  void show(std::uint64_t done, std::uint64_t total);
  /// Makes room for other text.
  void erase();

 private:
  std::uint64_t earlier_;
  bool is_terminal_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool is_shown_ = false;
};

}  // namespace polyfuse::app
