#pragma once

#include "polyfuse/spec/index.h"

namespace polyfuse {

/// The integers from `first` to `last`, both included.
struct Range {
  Index first = 0;
  Index last = 0;
};

}  // namespace polyfuse
