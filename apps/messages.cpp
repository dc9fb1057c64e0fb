#include "messages.h"

#include <cstdio>

#include "polyfuse/report/failure.h"

namespace polyfuse::app {

void complain(std::string_view message) {
  std::fputs((printable_lines(message) + "\n").c_str(), stderr);
}

void warn(const std::vector<std::string>& warnings) {
  for (std::string warning : warnings) {
    const std::size_t end_of_location = warning.find(": ");
    complain(warning.insert(end_of_location == std::string::npos ? 0 : end_of_location + 2, "warning: "));
  }
}

}  // namespace polyfuse::app
