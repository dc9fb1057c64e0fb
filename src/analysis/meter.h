#pragma once

#include <utility>

#include "poly/remainder.h"

namespace polyfuse::analysis {

/// Adds up the transfers behind one action of one component, and finds the instance that has most.
class Meter {
 public:
  /// Starts again for a component whose instances these keys tell apart.
  void reset(poly::Keys instance) {
    instance_ = instance;
    total_ = 0;
    parts_.clear();
  }

  /// Returns the number of values.
  Count add(poly::Remainder transfers) {
    const Count values = transfers.count();
    total_ += values;
    if (values != 0 && instance_ != 0) parts_.push_back({std::move(transfers), values});
    return values;
  }

  Count total() const { return total_; }
  Count busiest() const { return parts_.empty() ? total_ : poly::largest_total(parts_, instance_); }

 private:
  poly::Keys instance_ = 0;
  Count total_;
  poly::PooledVector<poly::CountedRemainder> parts_;
};

}  // namespace polyfuse::analysis
