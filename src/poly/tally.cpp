#include "poly/tally.h"

#include <algorithm>
#include <numeric>

#include "poly/work.h"
#include "polyfuse/spec/error.h"

namespace polyfuse::poly {
namespace {

constexpr std::size_t kMaxBoxes = 1'000'000;
constexpr long kMaxWork = 100'000'000;
constexpr long kWorkBetweenTallyChecks = 1 << 16;
constexpr const char* kTooIrregular = "its tiles have too many different shapes to find the largest";

}  // namespace

void Tally::push(Weight weight) {
  if (weights_.size() >= kMaxBoxes) throw LimitError(kTooIrregular);
  weights_.push_back(weight);
}

void Tally::add(std::span<const Span> box, Count weight) {
  spans_.insert(spans_.end(), box.begin(), box.end());
  push({weight, false});
}

void Tally::append(const Tally& other, bool negated) {
  for (int box = 0; box < std::ssize(other.weights_); ++box) {
    int place = 0;
    for (const int key : Members(keys_)) {
      spans_.push_back(has(other.keys_, key) ? other.span(box, place++) : Span{});
    }
    push({other.weights_[box].amount, other.weights_[box].negative != negated});
  }
}

Tally Tally::times(const Tally& other) const {
  Tally product(keys_ | other.keys_);
  for (int mine = 0; mine < std::ssize(weights_); ++mine) {
    for (int theirs = 0; theirs < std::ssize(other.weights_); ++theirs) {
      int my_place = 0;
      int their_place = 0;
      for (const int key : Members(product.keys_)) {
        product.spans_.push_back(has(keys_, key) ? span(mine, my_place++)
                                                 : other.span(theirs, their_place++));
      }
      const Weight& a = weights_[mine];
      const Weight& b = other.weights_[theirs];
      product.push({a.amount * b.amount, a.negative != b.negative});
    }
  }
  return product;
}

Count Tally::largest() const {
  PooledVector<int> boxes(weights_.size());
  std::iota(boxes.begin(), boxes.end(), 0);
  long work = 0;
  return largest(std::move(boxes), 0, work);
}

// Sweeps along one key. The sum can rise only where a box starts or a negative one has just ended.
Count Tally::largest(PooledVector<int> boxes, int place, long& work) const {
  const long checks = work / kWorkBetweenTallyChecks;
  work += std::ssize(boxes) + 1;
  if (work / kWorkBetweenTallyChecks != checks) {
    Allowance::check();
    if (work > raised(kMaxWork)) out_of_work(kTooIrregular);
  }
  if (place == width_) {
    Count added;
    Count removed;
    for (const int box : boxes) (weights_[box].negative ? removed : added) += weights_[box].amount;
    return added - removed;
  }
  PooledVector<Index> stops;
  for (const int box : boxes) {
    stops.push_back(span(box, place).low);
    if (weights_[box].negative) stops.push_back(span(box, place).high + 1);
  }
  std::sort(stops.begin(), stops.end());
  stops.erase(std::unique(stops.begin(), stops.end()), stops.end());
  std::sort(boxes.begin(), boxes.end(),
            [&](int a, int b) { return span(a, place).low < span(b, place).low; });

  Count best;
  PooledVector<int> open;
  auto next = boxes.begin();
  for (const Index stop : stops) {
    for (; next != boxes.end() && span(*next, place).low <= stop; ++next) open.push_back(*next);
    std::erase_if(open, [&](int box) { return span(box, place).high < stop; });
    best = std::max(best, largest(open, place + 1, work));
  }
  return best;
}

}  // namespace polyfuse::poly
