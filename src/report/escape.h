#pragma once

#include <string>
#include <string_view>

namespace polyfuse::report {

/// The text with bytes that are not UTF-8 spelled out, as in "\xff", so that two names stay two.
std::string valid_utf8(std::string_view text);

/// Each line as printable() gives it, with `joint` in place of each line break.
std::string printable_joined(std::string_view text, std::string_view joint);

}  // namespace polyfuse::report
