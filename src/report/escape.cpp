#include "report/escape.h"

#include <fmt/format.h>

#include <array>

#include "polyfuse/report/text.h"

namespace polyfuse {
namespace {

struct Character {
  char32_t code = 0;
  std::size_t bytes = 0;  ///< 0 if the text does not start with well-formed UTF-8.
};

Character first_character(std::string_view text) {
  const auto byte = [&](std::size_t position) { return static_cast<unsigned char>(text[position]); };
  if (byte(0) < 0x80) return {byte(0), 1};
  if (byte(0) < 0xC0 || byte(0) >= 0xF8) return {};
  const std::size_t bytes = byte(0) < 0xE0 ? 2 : byte(0) < 0xF0 ? 3 : 4;
  if (text.size() < bytes) return {};
  char32_t code = byte(0) & (0x7FU >> bytes);
  for (std::size_t position = 1; position < bytes; ++position) {
    if ((byte(position) & 0xC0U) != 0x80) return {};
    code = code << 6U | (byte(position) & 0x3FU);
  }
  constexpr std::array<char32_t, 5> kLeastCode = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < kLeastCode[bytes] || is_surrogate || code > 0x10FFFF) return {};
  return {code, bytes};
}

/// Whether it would move the cursor, break the line or reorder the rest of it.
bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string escape(std::string_view text, bool keep_controls) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const Character character = first_character(text);
    const auto code = static_cast<unsigned>(character.code);
    if (character.bytes == 0) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else if (keep_controls || !is_control(code)) {
      result += text.substr(0, character.bytes);
    } else {
      result += character.bytes == 1 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
    }
    text.remove_prefix(character.bytes == 0 ? 1 : character.bytes);
  }
  return result;
}

}  // namespace

std::string printable(std::string_view text) {
  return escape(text, /*keep_controls=*/false);
}

std::string report::printable_joined(std::string_view text, std::string_view joint) {
  std::string lines;
  for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    lines.append(printable(text.substr(0, end))).append(joint);
    text.remove_prefix(end + 1);
  }
  return lines + printable(text);
}

std::string report::valid_utf8(std::string_view text) {
  return escape(text, /*keep_controls=*/true);
}

}  // namespace polyfuse
