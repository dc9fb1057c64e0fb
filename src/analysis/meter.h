#pragma once

#include "poly/relation.h"

namespace polyfuse::analysis {

/// Adds up the transfers behind one action of one component, and finds the instance that has most.
class Meter {
 public:
  /// Starts again for a component whose instances these keys tell apart.
  void reset(poly::Keys instance);
  /// Returns the number of values.
  Count add(poly::Remainder transfers);

  Count total() const { return total_; }
  Count busiest() const;

 private:
  struct Part {
    poly::Remainder transfers;
    Count values;
  };

  poly::Keys instance_ = 0;
  Count total_;
  std::vector<Part> parts_;
};

}  // namespace polyfuse::analysis
