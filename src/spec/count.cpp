#include "polyfuse/spec/count.h"

#include <fmt/format.h>

#include <ostream>

#include "polyfuse/spec/error.h"

namespace polyfuse {

std::string Count::str() const {
  return fmt::format("{}", value_);
}

void Count::overflow() {
  throw LimitError("a count does not fit in 128 bits");
}

void Count::negative() {
  throw InternalError("a count fell below zero");
}

std::ostream& operator<<(std::ostream& out, Count count) {
  return out << count.str();
}

}  // namespace polyfuse
