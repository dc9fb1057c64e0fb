#include "verify/run.h"

namespace polyfuse::verify {

std::string joined(const Arrays& arrays) {
  std::string bytes;
  for (const std::string& array : arrays) bytes += array;
  return bytes;
}

std::optional<Arrays> parted(const std::string& bytes, const Arrays& like) {
  Arrays arrays;
  std::size_t used = 0;
  for (const std::string& array : like) {
    if (bytes.size() - used < array.size()) return std::nullopt;
    arrays.push_back(bytes.substr(used, array.size()));
    used += array.size();
  }
  return arrays;
}

}  // namespace polyfuse::verify
