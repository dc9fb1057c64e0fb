#pragma once

#include <span>

#include "poly/bits.h"
#include "poly/pool.h"
#include "polyfuse/spec/count.h"

namespace polyfuse::poly {

/// The integers from `low` to `high`, both included.
struct Span {
  Index low = 0;
  Index high = 0;
};

/// A count for each value of some keys, as a sum of boxes that may overlap, each with one weight.
class Tally {
 public:
  explicit Tally(Keys keys) : keys_(keys), width_(size_of(keys)) {}

  /// `box` has a span for each key.
  void add(std::span<const Span> box, Count weight);
  /// The other's keys must be among these; it counts where the rest are 0.
  void add(const Tally& other) { append(other, false); }
  /// No count may become negative.
  void subtract(const Tally& other) { append(other, true); }
  /// The product of two tallies that have no key in common.
  Tally times(const Tally& other) const;

  Count largest() const;

 private:
  struct Weight {
    Count amount;
    bool negative = false;
  };

  void append(const Tally& other, bool negated);
  void push(Weight weight);
  const Span& span(int box, int place) const { return spans_[box * width_ + place]; }
  Count largest(PooledVector<int> boxes, int place, long& work) const;

  Keys keys_;
  int width_;
  PooledVector<Span> spans_;  // Box after box.
  PooledVector<Weight> weights_;
};

}  // namespace polyfuse::poly
