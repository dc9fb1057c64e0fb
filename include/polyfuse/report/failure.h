#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace polyfuse {

/// What to tell the user of an exception that ended a command.
struct Failure {
  bool is_our_fault = false;  ///< Otherwise the input is wrong or past a limit.
  std::string message;        ///< Safe to send to a terminal.
};

Failure failure_of(const std::exception& error);

/// As printable(), but line breaks stay, except a last one.
std::string printable_lines(std::string_view text);

}  // namespace polyfuse
