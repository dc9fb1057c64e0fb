#pragma once

#include <string>
#include <vector>

#include "polyfuse/frontend/load.h"
#include "polyfuse/spec/spec.h"

namespace polyfuse {

struct WrittenDesign {
  std::string text;
  std::vector<std::string> warnings;  ///< Each starts with `file:line`.
};

/// The design as one YAML file without templates or variables, which reads back as the same design. Its
/// opening comment and a warning list the `omissions`. Throws InputError if the file would be past a limit
/// of the input.
WrittenDesign write_yaml(const Spec& spec, const Omissions& omissions = {});

}  // namespace polyfuse
