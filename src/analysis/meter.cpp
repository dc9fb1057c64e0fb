#include "analysis/meter.h"

namespace polyfuse::analysis {

void Meter::reset(poly::Keys instance) {
  instance_ = instance;
  total_ = 0;
  parts_.clear();
}

Count Meter::add(poly::Remainder transfers) {
  const Count values = transfers.count();
  total_ += values;
  if (values != 0 && instance_ != 0) parts_.push_back({std::move(transfers), values});
  return values;
}

Count Meter::busiest() const {
  if (parts_.empty()) return total_;

  // If each part is spread evenly over instances from the first on, the first is the busiest.
  Count at_first;
  bool even = true;
  for (const auto& [transfers, values] : parts_) {
    const std::optional<Count> instances = transfers.whole.even_spread(instance_);
    even =
        instances && (transfers.removed.is_empty() || transfers.removed.even_spread(instance_) == instances);
    if (!even) break;
    at_first += values / *instances;
  }
  if (even) return at_first;
  if (parts_.size() == 1 && parts_[0].transfers.removed.is_empty())
    return parts_[0].transfers.whole.largest(instance_);

  poly::Tally tally(instance_);
  for (const Part& part : parts_) {
    tally.add(part.transfers.whole.tally(instance_));
    tally.subtract(part.transfers.removed.tally(instance_));
  }
  return tally.largest();
}

}  // namespace polyfuse::analysis
