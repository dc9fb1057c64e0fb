#pragma once

#include <cstdint>
#include <string>

#include "polyfuse/spec/spec.h"

// Seeded designs, as text that a failing test can print.

namespace polyfuse::testing {

/// One tiny product on a buffer, a fanout and a register, with some constraints.
std::string tiny_einsum(std::uint64_t seed);
/// A chain of tiny einsums on one small buffer.
std::string tiny_chain(std::uint64_t seed, int einsums);
/// Up to four einsums, with shared tensors, on machines that use every kind of cost.
std::string varied_design(std::uint64_t seed);

Spec read_design(const std::string& text);

/// `usual`, or what the environment variable POLYFUSE_SEARCH_SEEDS says.
int seed_count(int usual);

}  // namespace polyfuse::testing
