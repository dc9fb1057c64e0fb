#pragma once

#include <string>
#include <string_view>

namespace polyfuse::app {

/// The end of `--help`: the examples of this command or, given no command, the first example of each.
std::string help_examples(std::string_view command);

}  // namespace polyfuse::app
