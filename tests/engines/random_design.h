#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace polyfuse::testing {

/// A small workload, an architecture and a mapping, as YAML. Most are legal, and the rest are near misses.
std::string random_design(std::uint64_t seed);

/// The design with one loop or holder less, or with one size less by one, in every way.
std::vector<std::string> simpler_designs(const std::string& text);

}  // namespace polyfuse::testing
