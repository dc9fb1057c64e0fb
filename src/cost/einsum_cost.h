#pragma once

#include "polyfuse/cost/evaluation.h"

namespace polyfuse::cost {

/// A sum is unknown once one of its terms is.
inline void accumulate(Cost& sum, const Cost& term) {
  sum = sum && term ? Cost(*sum + *term) : std::nullopt;
}

/// The actions, energy and latency of one einsum.
EinsumCost price_einsum(const Einsum& einsum, const Architecture& architecture, const EinsumCounts& counts);

}  // namespace polyfuse::cost
