#pragma once

#include <span>

#include "explore/search/site.h"

// The constraints on the order of holders.

namespace polyfuse::mapper {

/// Whether the holders of one memory must stand above those of another.
bool precedes(const Nest& nest, int outer, int inner);

bool anchors_are_in_order(const Nest& nest, const Site& site);

/// Whether every memory follows one of its `tensor_order_options`.
bool follows_order_options(const Nest& nest, const Site& site, const Route& route, const Held& held,
                           std::span<const Step> path);

}  // namespace polyfuse::mapper
