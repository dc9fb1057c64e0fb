#include "polyfuse/report/failure.h"

#include <new>

#include "polyfuse/report/text.h"
#include "polyfuse/spec/error.h"

namespace polyfuse {

Failure failure_of(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return {true, "polyfuse: out of memory"};
  const std::string cause = printable_lines(error.what());
  if (dynamic_cast<const InputError*>(&error) != nullptr) return {false, cause};
  if (dynamic_cast<const LimitError*>(&error) != nullptr) {
    return {false, "polyfuse: the design is too large: " + cause};
  }
  return {true, "polyfuse: internal error; please report it with the input: " + cause};
}

std::string printable_lines(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  std::string lines;
  for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    lines += printable(text.substr(0, end)) + "\n";
    text.remove_prefix(end + 1);
  }
  return lines + printable(text);
}

}  // namespace polyfuse
