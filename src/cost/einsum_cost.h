#pragma once

#include "polyfuse/cost/evaluation.h"

namespace polyfuse::cost {

/// A sum is unknown once one of its terms is.
inline void accumulate(Cost& sum, const Cost& term) {
  sum = sum && term ? Cost(*sum + *term) : std::nullopt;
}

/// Nothing costs nothing, even at an unknown price.
inline Cost product(const Cost& a, const Cost& b) {
  if (a == 0.0 || b == 0.0) return 0.0;
  return a && b ? Cost(*a * *b) : std::nullopt;
}

/// The actions, energy and latency of one einsum, if it runs alone.
EinsumCost price_einsum(const Einsum& einsum, const Architecture& architecture, const EinsumCounts& counts);

}  // namespace polyfuse::cost
