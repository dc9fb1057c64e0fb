#pragma once

#include "polyfuse/analysis/counts.h"
#include "polyfuse/spec/architecture.h"

namespace polyfuse::cost {

/// How many instances of a component leak during an einsum.
struct LeakingInstances {
  /// The number that AccelForge charges, and so do we, for its files to give its energies here. It leaves
  /// out the component's own fanout, and divides by each power-gateable fanout once more than `powered`.
  double charged = 0;
  /// The instances that exist, less those that are gated off.
  double powered = 0;
};

LeakingInstances leaking_instances(const Architecture& architecture, const EinsumCounts& einsum,
                                   int component);

}  // namespace polyfuse::cost
