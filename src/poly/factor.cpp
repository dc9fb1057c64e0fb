#include "poly/factor.h"

#include "poly/largest.h"

namespace polyfuse::poly {

const Line& Factor::unit_line() {
  static const Line unit = Line::interval(0, 0);
  return unit;
}

template <typename OnLine, typename OnRegion>
Factor Factor::attempt(bool as_line, Axes axes, bool partition, OnLine on_line, OnRegion on_region) const {
  if (as_line && line() != nullptr) {
    try {
      return {on_line(), axes};
    } catch (const Declined&) {  // NOLINT(bugprone-empty-catch): isl takes over.
    }
  }
  return Factor(on_region(), partition);
}

Region Factor::region() const {
  return line() != nullptr ? Region(*line(), axes_) : Region(keys_, axes_, set_);
}

bool Factor::is_same(const Factor& other) const {
  if (keys_ != other.keys_ || axes_ != other.axes_) return false;
  if (line() != nullptr && other.line() != nullptr) return line() == other.line() || *line() == *other.line();
  return set_.get() == other.set_.get();
}

bool Factor::is_subset(const Factor& other) const {
  if (is_same(other)) return true;
  return line() != nullptr && other.line() != nullptr ? subtract(other).is_empty()
                                                      : region().is_subset(other.region());
}

Count Factor::count() const {
  if (line_.get() != nullptr) return line_.count();
  return line() != nullptr ? 1 : region().count();
}

Count Factor::largest(Keys by) const {
  if ((by & keys_) == 0) return count();
  if (axes_ == 0 && (keys_ & ~by) == 0) return 1;
  if (line() != nullptr) return line()->largest(by);
  const CountTerm term{region().led_by(by & keys_)};
  return largest_sum({&term, 1}, size_of(by & keys_));
}

Index Factor::greatest(std::span<const KeyTerm> terms) const {
  return line() != nullptr ? line()->greatest(terms) : region().greatest(terms);
}

Factor Factor::on_axis(Axes axis) const {
  Factor moved = is_unit() ? Factor(*line(), 0) : *this;
  moved.axes_ = axis;
  return moved;
}

Factor Factor::without(Keys dropped) const {
  if ((dropped & keys_) == 0) return *this;
  return attempt(
      true, axes_, is_partition(), [&] { return line_.without(dropped); },
      [&] { return region().without(dropped, 0); });
}

Factor Factor::visits() const {
  if (axes_ == 0) return *this;
  return attempt(
      true, 0, false, [&] { return line_.visits(); }, [&] { return region().without(0, kAll); });
}

Factor Factor::times(const Factor& other) const {
  if (other.is_unit()) return *this;
  if (is_unit()) return other;
  const Axes axes = axes_ | other.axes_;
  return attempt(
      other.line() != nullptr && size_of(axes) <= 1, axes, is_partition() && other.is_partition(),
      [&] { return line()->plus(*other.line()); },
      [&] { return region().widened(other.keys_, axes).intersect(other.region().widened(keys_, axes)); });
}

Factor Factor::with_zeros(Keys keys) const {
  Factor wide = *this;
  for (const int key : Members(keys)) wide = wide.times(Factor(Line::of_keys(bit(key), 0), 0));
  return wide;
}

Factor Factor::mirrored(Keys keys) const {
  if ((keys & keys_) == 0) return *this;
  return attempt(
      true, axes_, is_partition(), [&] { return line()->mirrored(keys); },
      [&] { return region().mirrored(keys); });
}

Factor Factor::shifted(int key) const {
  return attempt(
      true, axes_, is_partition(), [&] { return line()->shifted(key); },
      [&] { return region().shifted(key); });
}

Factor Factor::cut(int axis, int key, Index size, Index initial) const {
  if (line() != nullptr && line()->fits_in(initial)) return *this;
  return attempt(
      true, axes_, is_partition(), [&] { return line()->cut(key, size, initial); },
      [&] { return region().cut(axis, key, size, initial); });
}

Factor Factor::intersect(const Factor& other) const {
  if (is_same(other) || (other.is_unit() && !other.is_empty())) return *this;
  if (is_unit() && !is_empty()) return other;
  const Keys keys = keys_ | other.keys_;
  const Axes axes = axes_ | other.axes_;
  const auto spans = [&](const Factor& side) { return side.keys_ == keys && side.is_partition(); };
  const auto widened = [&](const Factor& side) {
    Line line = side.keys_ == keys ? *side.line() : side.line()->plus(Line::of_keys(0, keys & ~side.keys_));
    return side.axes_ == axes ? line : line.plus(Line::everything());
  };
  return attempt(
      other.line() != nullptr && size_of(axes) <= 1, axes, spans(*this) || spans(other),
      [&] { return widened(*this).intersect(widened(other)); },
      [&] { return region().widened(keys, axes).intersect(other.region().widened(keys, axes)); });
}

Factor Factor::subtract(const Factor& other) const {
  return attempt(
      other.line() != nullptr, axes_, is_partition(), [&] { return line()->subtract(*other.line()); },
      [&] { return region().subtract(other.region()); });
}

Factor Factor::unite(const Factor& other) const {
  return attempt(
      other.line() != nullptr, axes_, false, [&] { return line()->unite(*other.line()); },
      [&] { return region().unite(other.region()); });
}

Factor Factor::first(Keys over) const {
  if ((over & keys_) == 0 || is_partition()) return *this;
  return attempt(
      true, axes_, (keys_ & ~over) == 0, [&] { return line_.first(over); },
      [&] { return region().first(over); });
}

Factor Factor::delayed(int key, const Factor& visits) const {
  return attempt(
      true, axes_, false, [&] { return line()->delayed(key); },
      [&] { return region().delayed(key, visits.region()); });
}

Factor Factor::carried(int level, Keys inner) const {
  inner &= keys_;
  if (inner == 0) return has(keys_, level) ? intersect(delayed(level, visits())) : *this;
  const Factor all_visits = visits();
  const Factor last_visits = all_visits.mirrored(inner).first(inner).mirrored(inner);
  Factor left = intersect(last_visits).without(inner);
  if (has(keys_, level)) left = left.delayed(level, all_visits.without(inner));
  return intersect(all_visits.first(inner)).intersect(left);
}

}  // namespace polyfuse::poly
