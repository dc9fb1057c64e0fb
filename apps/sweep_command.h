#pragma once

#include <optional>
#include <string>
#include <vector>

namespace polyfuse::app {

struct Arguments;

/// The options of `sweep`, as they were typed.
struct SweepArguments {
  std::vector<std::string> vary;
  std::optional<std::string> points;
  std::vector<std::string> where;
  std::vector<std::string> pareto;
  std::optional<std::string> format;
  int jobs = 0;
  std::string shard = "1/1";
  bool resume = false;
};

/// After SIGINT or SIGTERM it keeps the rows that are done, and ends the program with that signal.
/// Throws InputError.
void run_sweep(const Arguments& arguments, void (*warn)(const std::vector<std::string>&));

}  // namespace polyfuse::app
