#pragma once

#include <string>
#include <string_view>

namespace polyfuse::fuzz {

/// The text with one line, number, name or item changed. Unlike a change of bytes, that mostly keeps the
/// syntax.
std::string mutated(std::string_view text, unsigned seed);

}  // namespace polyfuse::fuzz
