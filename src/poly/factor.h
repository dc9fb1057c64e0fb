#pragma once

#include "poly/region.h"
#include "poly/shared_line.h"

namespace polyfuse::poly {

/// A relation over a few keys and axes. It is a Line for as long as that can express it, and a Region from
/// then on. It is immutable and cheap to copy, and must not pass to another thread.
class Factor {
 public:
  /// The one point of no keys and no axes.
  Factor() = default;
  /// `axis` has one member, or none for a line of keys alone.
  Factor(Line line, Axes axis) : Factor(SharedLine(std::move(line)), axis) {}
  /// `partition` promises that no point occurs at two values of the keys.
  explicit Factor(const Region& region, bool partition = false)
      : keys_(region.keys()), axes_(region.axes()), set_(region.set()), partition_(partition || keys_ == 0) {}

  Keys keys() const { return keys_; }
  Axes axes() const { return axes_; }
  bool is_unit() const { return keys_ == 0 && axes_ == 0; }
  /// Null for a Region.
  const Line* line() const {
    return line_.get() != nullptr || set_.get() != nullptr ? line_.get() : &unit_line();
  }
  Region region() const;

  bool is_empty() const { return line() != nullptr ? line()->is_empty() : region().is_empty(); }
  /// If true, no point occurs at two values of the keys.
  bool is_partition() const { return line() != nullptr ? line()->is_partition() : partition_; }
  /// A quick test: equal factors can fail it.
  bool is_same(const Factor& other) const;
  bool is_subset(const Factor& other) const;
  Count count() const;
  /// The most points at one value of `by`.
  Count largest(Keys by) const;
  Index greatest(std::span<const KeyTerm> terms) const;

  /// The same line on another axis.
  Factor on_axis(Axes axis) const;
  Factor without(Keys dropped) const;
  /// The points of the keys at which it is not empty.
  Factor visits() const;
  /// The product with a factor that shares no key and no axis.
  Factor times(const Factor& other) const;
  /// With more keys, which are 0.
  Factor with_zeros(Keys keys) const;
  Factor mirrored(Keys keys) const;
  /// With `key` one greater.
  Factor shifted(int key) const;
  Factor cut(int axis, int key, Index size, Index initial) const;

  /// A key or an axis that one side lacks is free there.
  Factor intersect(const Factor& other) const;
  /// These take a factor over the same keys and axes.
  Factor subtract(const Factor& other) const;
  Factor unite(const Factor& other) const;

  /// For each point and the remaining keys, the lexicographically least value of `over`.
  Factor first(Keys over) const;
  /// What a visit has from the visit before it, where loop `level` has just stepped and the loops `inner`
  /// have started again. The level need not be a key of this factor.
  Factor carried(int level, Keys inner) const;

 private:
  Factor(SharedLine line, Axes axis) : keys_(line.get()->keys()), axes_(axis), line_(std::move(line)) {}
  static const Line& unit_line();

  template <typename OnLine, typename OnRegion>
  Factor attempt(bool as_line, Axes axes, bool partition, OnLine on_line, OnRegion on_region) const;
  Factor delayed(int key, const Factor& visits) const;

  Keys keys_ = 0;
  Axes axes_ = 0;
  SharedLine line_;  // The default factor has neither this nor a set.
  Set set_;
  bool partition_ = false;  // Of the set.
};

}  // namespace polyfuse::poly
