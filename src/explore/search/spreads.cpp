#include "explore/search/spreads.h"

#include <algorithm>
#include <set>
#include <utility>

namespace polyfuse::mapper {
namespace {

constexpr std::size_t kMostPartialSpreads = 4000;
constexpr int kStepsPerSpread = 4;
constexpr std::size_t kMostSpreads = 200000;
constexpr Index kMostBlocks = (Index{1} << 31) - 1;

/// A field that depends on what memories hold passes while that is not known.
bool obeys(const Nest& nest, int dimension, const Extents& factors, const Held* held) {
  const DimensionConstraints& rule = nest.rules->dimension(dimension);
  const Holdings known = held == nullptr ? Holdings() : Holdings(*held);
  if (held != nullptr || rule.reuse.set.is_constant()) {
    const MemberSet shared = rule.reuse.at(known);
    for (int operand = 0; operand < std::ssize(nest.operands); ++operand) {
      if (has(shared, operand) && volume(factors, nest.operands[operand].relevant()) > 1) return false;
    }
  }
  return std::ranges::all_of(rule.loop_bounds, [&](const VariableBound& bound) {
    return (held == nullptr && !bound.variables.is_constant()) ||
           bound.holds(nest.by_variable(factors), known);
  });
}

double usage_of(const Nest& nest, int dimension, const Extents& factors) {
  const DimensionModel& model = nest.model->dimensions[dimension];
  const double wanted = wanted_usage(*nest.architecture, *nest.model, dimension);
  if (wanted <= 0) return 1;
  return std::min(1.0, volume(factors) / static_cast<double>(model.fanout) * model.usage_scale / wanted);
}

bool reaches(const Usage& usage, const Usage& target) {
  for (std::size_t place = 0; place < usage.size(); ++place) {
    if (usage[place] < target[place] - 1e-9) return false;
  }
  return true;
}

struct PartialSpread {
  Spread spread;
  Usage usage;
  Extents left = ones();
  double instances = 1;
  std::size_t family = 0;  ///< Equal for those that differ only on a run of twin dimensions.
};

class SpreadLister {
 public:
  SpreadLister(const Nest& nest, const Route& route, const FusedSpread& fused,
               const std::vector<Usage>& targets)
      : nest_(nest), route_(route), fused_(fused), targets_(targets) {}

  std::vector<PartialSpread> list(std::size_t most, bool& is_complete) {
    PartialSpread start{.left = nest_.extents};
    for (const auto& [dimension, factors] : fused_.factors) {
      if (std::ranges::count(route_.dimensions, dimension) == 0) return {};
      for (int axis = 0; axis < nest_.axes; ++axis)
        start.left[axis] = ceil_divide(start.left[axis], factors[axis]);
    }
    next_ = {start};
    for (place_ = 0; place_ < route_.dimensions.size(); ++place_) {
      trim(std::min(2 * most, kMostPartialSpreads), is_complete);
      const std::vector<PartialSpread> earlier = std::exchange(next_, {});
      const bool is_twin = place_ > 0 && is_twin_of_previous();
      seen_.clear();
      for (std::size_t number = 0; number < earlier.size(); ++number) {
        extend(earlier[number], is_twin ? earlier[number].family : number);
      }
      if (next_.size() >= kMostSpreads) is_complete = false;
    }
    trim(most, is_complete);
    return std::move(next_);
  }

  std::int64_t tried() const { return tried_; }

 private:
  /// Whether only the product of this dimension's factors and the previous one's matters.
  bool is_twin_of_previous() const {
    const int outer = route_.dimensions[place_ - 1];
    const int inner = route_.dimensions[place_];
    const std::vector<Dimension>& all = nest_.architecture->dimensions;
    const auto is_free = [&](int dimension) {
      const DimensionConstraints& rule = nest_.rules->dimension(dimension);
      return all[dimension].gpu == GpuFanout::None && !nest_.model->dimensions[dimension].power_gateable &&
             rule.min_usage == 0 && rule.loop_bounds.empty() && rule.reuse.set.is_constant();
    };
    const auto parts = [&](int level) {
      return all[outer].component <= level && level < all[inner].component;
    };
    return is_free(outer) && is_free(inner) && std::ranges::none_of(route_.levels, parts) &&
           nest_.model->dimensions[outer].may_reuse == nest_.model->dimensions[inner].may_reuse;
  }

  void trim(std::size_t most, bool& is_complete) {
    if (next_.size() <= most) return;
    std::ranges::stable_sort(next_, std::greater(), &PartialSpread::instances);
    next_.resize(most);
    is_complete = false;
  }

  void extend(const PartialSpread& from, std::size_t family) {
    const int number = route_.dimensions[place_];
    const Dimension& dimension = nest_.architecture->dimensions[number];
    const auto given = fused_.factors.find(number);
    Extents factors = given == fused_.factors.end() ? ones() : given->second;
    const Index fanout =
        dimension.gpu == GpuFanout::Blocks ? kMostBlocks : nest_.model->dimensions[number].fanout;
    if (volume(factors) > static_cast<double>(fanout)) return;

    Mask axes = dimension.component <= fused_.pinned || nest_.einsum->is_copy ? 0 : bit(nest_.axes) - 1;
    if (dimension.gpu != GpuFanout::None) {  // No two threads of a kernel add to one element.
      const Mask parallel = nest_.operands[nest_.output].plain;
      if (volume(factors, parallel) < volume(factors)) return;
      axes &= parallel;
    }
    const SetFormula& reuse = nest_.rules->dimension(number).reuse.set;
    for (int operand = 0; operand < std::ssize(nest_.operands); ++operand) {
      if (reuse.is_constant() && has(reuse.constant, operand)) axes &= ~nest_.operands[operand].relevant();
    }
    PartialSpread partial = from;
    partial.family = family;
    choose(partial, factors, axes, fanout / static_cast<Index>(volume(factors)));
  }

  void choose(PartialSpread& partial, Extents& factors, Mask axes, Index room) {
    if (axes == 0) return add(partial, factors);
    const int axis = __builtin_ctzll(axes);
    const Index left = partial.left[axis];
    for (const Index factor : divisors(left)) {
      if (factor > room || next_.size() >= kMostSpreads) break;
      factors[axis] *= factor;
      partial.left[axis] = left / factor;
      choose(partial, factors, axes & (axes - 1), room / factor);
      factors[axis] /= factor;
    }
    partial.left[axis] = left;
  }

  void add(PartialSpread& partial, const Extents& factors) {
    const int dimension = route_.dimensions[place_];
    ++tried_;
    partial.usage.push_back(usage_of(nest_, dimension, factors));
    const auto is_reached = [&](const Usage& target) { return reaches(partial.usage, target); };
    if (std::ranges::any_of(targets_, is_reached) && obeys(nest_, dimension, factors, nullptr) &&
        seen_.emplace(partial.family, partial.left).second) {
      PartialSpread& added = next_.emplace_back(partial);
      added.spread.push_back(factors);
      added.instances *=
          std::min(volume(factors), static_cast<double>(nest_.model->dimensions[dimension].fanout));
    }
    partial.usage.pop_back();
  }

  const Nest& nest_;
  const Route& route_;
  const FusedSpread& fused_;
  const std::vector<Usage>& targets_;
  std::size_t place_ = 0;
  std::int64_t tried_ = 0;
  std::vector<PartialSpread> next_;
  std::set<std::pair<std::size_t, Extents>> seen_;
};

}  // namespace

double wanted_usage(const Architecture& architecture, const ArchitectureModel& model, int dimension) {
  if (architecture.dimensions[dimension].gpu == GpuFanout::Lanes) return 1;
  return constraints_of(model).dimension(dimension).min_usage;
}

std::vector<Usage> highest_usages(const Nest& nest, const Route& route) {
  std::vector<Usage> full = {Usage(route.dimensions.size(), 1)};
  std::vector<Usage> none = {Usage(route.dimensions.size(), 0)};
  const auto is_met = [&](int dimension) { return usage_of(nest, dimension, ones()) >= 1; };
  if (nest.einsum->is_copy || std::ranges::all_of(route.dimensions, is_met)) return none;
  bool is_complete = true;
  const FusedSpread alone{.pinned = route.levels[0]};
  if (!SpreadLister(nest, route, alone, full).list(kMostSpreads, is_complete).empty()) return full;
  std::vector<Usage> highest;
  for (const PartialSpread& one : SpreadLister(nest, route, alone, none).list(kMostSpreads, is_complete)) {
    if (std::ranges::any_of(highest, [&](const Usage& usage) { return reaches(usage, one.usage); })) continue;
    std::erase_if(highest, [&](const Usage& usage) { return reaches(one.usage, usage); });
    highest.push_back(one.usage);
  }
  return highest;
}

std::vector<Spread> list_spreads(const Nest& nest, const Route& route, const FusedSpread& fused,
                                 const std::vector<Usage>& targets, std::size_t most, bool& is_complete,
                                 Effort& effort) {
  SpreadLister lister(nest, route, fused, targets);
  std::vector<Spread> spreads;
  for (PartialSpread& one : lister.list(most, is_complete)) spreads.push_back(std::move(one.spread));
  effort.spend(kStepsPerSpread * lister.tried());
  return spreads;
}

bool obeys_fanout_rules(const Nest& nest, const Route& route, const Spread& spread, const Held& held) {
  for (std::size_t place = 0; place < spread.size(); ++place) {
    if (!nest.einsum->is_copy && !obeys(nest, route.dimensions[place], spread[place], &held)) return false;
  }
  return true;
}

}  // namespace polyfuse::mapper
