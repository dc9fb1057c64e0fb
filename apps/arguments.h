#pragma once

#include <optional>
#include <string>
#include <vector>

#include "polyfuse/driver/driver.h"
#include "polyfuse/frontend/load.h"

namespace polyfuse::app {

enum class Command { Describe, Evaluate, Inform };

struct Arguments {
  Command command = Command::Inform;
  std::string information;  ///< For Inform: the text of --help or --version.
  std::vector<std::string> files;
  std::vector<Setting> settings;
  bool json = false;
  std::optional<std::string> output;
  Engine engine = Engine::Auto;
  bool dump_isl = false;
};

/// Throws InputError.
Arguments parse_arguments(int argc, const char* const* argv);

}  // namespace polyfuse::app
