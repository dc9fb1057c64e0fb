#pragma once

#include <optional>
#include <string>
#include <vector>

#include "polyfuse/codegen/emit.h"
#include "polyfuse/driver/driver.h"
#include "polyfuse/explore/explain.h"
#include "polyfuse/explore/search.h"
#include "polyfuse/frontend/load.h"
#include "sweep_command.h"

namespace polyfuse::app {

enum class Command { Describe, Evaluate, Emit, Verify, Sweep, Search, Explain, Inform };

struct Arguments {
  Command command = Command::Inform;
  std::string information;  ///< For Inform: the text of --help or --version.
  std::vector<std::string> files;
  std::vector<Setting> settings;
  bool json = false;
  std::optional<std::string> output;  ///< For Emit a folder, and otherwise a file.
  Engine engine = Engine::Auto;
  bool dump_isl = false;
  Target target = Target::Cuda;
  std::optional<std::string> name;
  bool dump_ir = false;
  std::string device;
  SweepArguments sweep;
  SearchOptions search;
  ExplainFilter filter;
};

/// Throws InputError.
Arguments parse_arguments(int argc, const char* const* argv);

}  // namespace polyfuse::app
