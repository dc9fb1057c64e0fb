#pragma once

#include <string>
#include <string_view>
#include <vector>

// What the program says on standard error.

namespace polyfuse::app {

/// Prints a message that may have several lines and quote any bytes of the input.
void complain(std::string_view message);

/// Each starts with its location.
void warn(const std::vector<std::string>& warnings);

}  // namespace polyfuse::app
