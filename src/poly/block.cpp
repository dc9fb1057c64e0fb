#include "poly/block.h"

#include <cstdlib>

#include "poly/work.h"

namespace polyfuse::poly {
namespace {

constexpr std::size_t kMaxBlocks = 192;

/// The least and greatest distance from a's pattern to b's, over the box that both have.
Span distance(const Block& a, const Block& b) {
  Span range{b.base - a.base, b.base - a.base};
  for (int place = 0; place < a.slides.size(); ++place) {
    const Index drift = (b.slides[place].step - a.slides[place].step) * (a.slides[place].count - 1);
    (drift < 0 ? range.low : range.high) += drift;
  }
  return range;
}

bool apart(const Block& a, const Block& b, Span gap) {
  return gap.low >= a.width() || gap.high + b.width() <= 0;
}

/// Whether `outer` holds `inner` at every key, `gap` being the distance from the inner to the outer.
bool covers(const Block& outer, const Block& inner, Span gap) {
  if (outer.is_solid()) return gap.high <= 0 && gap.low + outer.width() >= inner.width();
  return gap.low == 0 && gap.high == 0 && outer.runs == inner.runs;
}

/// The block with the offsets from `from` to before `to` as its pattern.
Block interval_of(Block block, Index from, Index to) {
  block.base += from;
  block.runs.clear();
  block.spread(to - from, 1);
  return block;
}

/// A block with one more key, in place of its coarsest run.
Block unfolded(Block block, Index first) {
  const Run coarse = block.runs[block.runs.size() - 1];
  block.runs.erase(block.runs.size() - 1);
  block.slides.push_back({first, coarse.count, coarse.step});
  return block;
}

Index period(const Block& block) {
  return block.is_solid() ? 0 : block.runs[block.runs.size() - 1].step;
}

/// The parts of `b` that can meet each repeat of a's pattern, with the repeat's number as one more key.
/// `gap` is the distance from `a` to `b`.
Blocks beside_repeats(const Block& a, const Block& b, Index gap) {
  const Block repeats = unfolded(a, 0);
  if (b.is_solid()) {
    Blocks whole{b};
    whole[0].slides.push_back({0, repeats.slides[a.slides.size()].count, 0});
    return whole;
  }
  if (period(b) != period(a)) throw Declined{"values with different strides overlap in part"};
  // Repeat i of a meets repeat i - lag of b.
  Blocks parts;
  const Index last = floor_divide(gap + unfolded(b, 0).width() - 1, period(a));
  for (Index lag = ceil_divide(gap - repeats.width() + 1, period(a)); lag <= last; ++lag) {
    parts.push_back(unfolded(b, lag));
  }
  return parts;
}

void fold_into(Blocks& out, const Blocks& pieces) {
  for (Block piece : pieces) {
    const Slide repeats = piece.slides[piece.slides.size() - 1];
    piece.slides.erase(piece.slides.size() - 1);
    piece.spread(repeats.count, repeats.step);
    out.push_back(piece);
  }
}

void intersect_strided(const Block& a, const Block& b, Index gap, Blocks& out) {
  if (a.is_solid()) return intersect_strided(b, a, -gap, out);
  Blocks pieces;
  for (const Block& part : beside_repeats(a, b, gap)) intersect(unfolded(a, 0), part, pieces);
  fold_into(out, pieces);
}

void subtract_strided(const Block& a, const Block& b, Index gap, Blocks& out) {
  if (!a.is_solid()) return fold_into(out, less({unfolded(a, 0)}, beside_repeats(a, b, gap)));
  // An interval loses the few repeats of b that it meets.
  Block repeat = b;
  const Run coarse = repeat.runs[repeat.runs.size() - 1];
  repeat.runs.erase(repeat.runs.size() - 1);
  Blocks holes;
  const Index last = std::min(coarse.count - 1, floor_divide(a.width() - 1 - gap, coarse.step));
  for (Index number = std::max<Index>(0, floor_divide(-gap, coarse.step)); number <= last; ++number) {
    holes.emplace_back(repeat).base += number * coarse.step;
    check_size(holes);
  }
  for (const Block& piece : less({a}, holes)) out.push_back(piece);
}

/// Halves the common box along the key in which the two patterns drift apart most.
template <typename Operation>
void bisect(const Block& a, const Block& b, Blocks& out, Operation operation) {
  int widest = 0;
  Index most = 0;
  for (int place = 0; place < a.slides.size(); ++place) {
    const Index drift = std::abs(b.slides[place].step - a.slides[place].step) * (a.slides[place].count - 1);
    if (drift > most) {
      most = drift;
      widest = place;
    }
  }
  const Slide slide = a.slides[widest];
  const Index middle = slide.first + slide.count / 2;
  for (const Span half : {Span{slide.first, middle}, Span{middle, slide.end()}}) {
    Block a_half = a;
    Block b_half = b;
    a_half.narrow(widest, half.low, half.high);
    b_half.narrow(widest, half.low, half.high);
    operation(a_half, b_half);
    check_size(out);
  }
}

/// Two patterns can miss each other in countless small boxes without adding a block.
void count_split(int& splits) {
  if (++splits > 2048) throw Declined{"two patterns cross too often"};
}

void intersect_in_box(const Block& a, const Block& b, Blocks& out, int& splits) {
  const Span gap = distance(a, b);
  if (apart(a, b, gap)) return;
  if (covers(b, a, gap)) return out.push_back(a);
  if (covers(a, b, {-gap.high, -gap.low})) return out.push_back(b);
  if (gap.low == gap.high) {
    if (!a.is_solid() || !b.is_solid()) return intersect_strided(a, b, gap.low, out);
    return out.push_back(
        interval_of(a, std::max<Index>(0, gap.low), std::min(a.width(), gap.low + b.width())));
  }
  count_split(splits);
  bisect(a, b, out, [&](const Block& x, const Block& y) { intersect_in_box(x, y, out, splits); });
}

void subtract_in_box(const Block& a, const Block& b, Blocks& out, int& splits) {
  const Span gap = distance(a, b);
  if (apart(a, b, gap)) return out.push_back(a);
  if (covers(b, a, gap)) return;
  if (gap.low == gap.high) {
    if (!a.is_solid() || !b.is_solid()) return subtract_strided(a, b, gap.low, out);
    if (gap.low > 0) out.push_back(interval_of(a, 0, gap.low));
    if (gap.low + b.width() < a.width()) out.push_back(interval_of(a, gap.low + b.width(), a.width()));
    return;
  }
  count_split(splits);
  bisect(a, b, out, [&](const Block& x, const Block& y) { subtract_in_box(x, y, out, splits); });
}

void clip(Block& a, const Block& b) {
  for (int place = 0; place < a.slides.size(); ++place) {
    const Slide mine = a.slides[place];
    const Slide& theirs = b.slides[place];
    a.narrow(place, std::max(mine.first, theirs.first), std::min(mine.end(), theirs.end()));
  }
}

bool append_values(Block& a, const Block& b) {
  if (!a.is_solid() || !b.is_solid() || a.base + a.width() != b.base || a.slides != b.slides) return false;
  a = interval_of(a, 0, a.width() + b.width());
  return true;
}

bool append_box(Block& a, const Block& b) {
  if (a.runs != b.runs) return false;
  int along = -1;
  for (int place = 0; place < a.slides.size(); ++place) {
    if (a.slides[place] == b.slides[place]) continue;
    if (along >= 0) return false;
    along = place;
  }
  if (along < 0) return false;
  Slide& mine = a.slides[along];
  const Slide& theirs = b.slides[along];
  const Index step = mine.count > 1 ? mine.step : b.base - a.base;
  if (mine.end() != theirs.first || step * mine.count != b.base - a.base) return false;
  if (theirs.count > 1 && theirs.step != step) return false;
  mine = {mine.first, mine.count + theirs.count, step};
  return true;
}

template <typename Append>
void join(Blocks& blocks, Append append) {
  for (bool joined = blocks.size() > 1; joined;) {
    joined = false;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      for (std::size_t j = 0; j < blocks.size();) {
        if (i == j || !append(blocks[i], blocks[j])) {
          ++j;
          continue;
        }
        blocks.erase(blocks.begin() + static_cast<std::ptrdiff_t>(j));
        if (j < i) --i;
        joined = true;
      }
    }
  }
}

}  // namespace

Index Block::width() const {
  Index width = 1;
  for (const Run& run : runs) width += (run.count - 1) * run.step;
  return width;
}

Span Block::hull() const {
  Span span{base, base + width() - 1};
  for (const Slide& slide : slides) (slide.step < 0 ? span.low : span.high) += slide.step * (slide.count - 1);
  return span;
}

bool Block::slides_clear() const {
  Few<Run, kMaxSlides + kMaxRuns> moves;
  const auto add = [&](Run move) {
    const Run* later = std::find_if(moves.begin(), moves.end(), [&](Run m) { return m.step > move.step; });
    if (move.count > 1) moves.insert(static_cast<int>(later - moves.begin()), move);
  };
  for (const Run& run : runs) add(run);
  for (const Slide& slide : slides) add({slide.count, std::abs(slide.step)});
  Index covered = 1;
  for (const Run& move : moves) {
    if (move.step < covered) return false;
    covered += (move.count - 1) * move.step;
  }
  return true;
}

void Block::spread(Index count, Index step) {
  if (count == 1 || step == 0) return;
  if (step < 0) {
    base += step * (count - 1);
    step = -step;
  }
  int place = 0;
  while (place < runs.size() && runs[place].step < step) ++place;
  runs.insert(place, {count, step});

  Index covered = 1;  // By the runs before `lower`.
  for (int lower = 0; lower + 1 < runs.size();) {
    Run& fine = runs[lower];
    const Run coarse = runs[lower + 1];
    if (coarse.step <= fine.count * fine.step && (fine.step == 1 || coarse.step % fine.step == 0)) {
      fine.count += (coarse.count - 1) * (fine.step == 1 ? coarse.step : coarse.step / fine.step);
      runs.erase(lower + 1);
      continue;
    }
    covered += (fine.count - 1) * fine.step;
    if (coarse.step < covered) throw Declined{"two strides interleave"};
    ++lower;
  }
}

void Block::narrow(int place, Index first, Index end) {
  Slide& slide = slides[place];
  base += slide.step * (first - slide.first);
  slide = {first, end - first, end - first == 1 ? 0 : slide.step};
}

bool boxes_meet(const Block& a, const Block& b) {
  for (int place = 0; place < a.slides.size(); ++place) {
    if (a.slides[place].first >= b.slides[place].end() || b.slides[place].first >= a.slides[place].end()) {
      return false;
    }
  }
  return true;
}

void peel(Block& a, const Block& b, Blocks& out) {
  for (int place = 0; place < a.slides.size(); ++place) {
    const Slide mine = a.slides[place];
    const Slide& theirs = b.slides[place];
    if (mine.first < theirs.first) out.emplace_back(a).narrow(place, mine.first, theirs.first);
    if (mine.end() > theirs.end()) out.emplace_back(a).narrow(place, theirs.end(), mine.end());
    a.narrow(place, std::max(mine.first, theirs.first), std::min(mine.end(), theirs.end()));
  }
}

void intersect(Block a, Block b, Blocks& out) {
  if (!boxes_meet(a, b)) return;
  clip(a, b);
  clip(b, a);
  int splits = 0;
  intersect_in_box(a, b, out, splits);
}

void subtract(Block a, Block b, Blocks& out) {
  if (!boxes_meet(a, b)) return out.push_back(a);
  clip(b, a);
  Block common = a;
  clip(common, b);
  if (apart(common, b, distance(common, b))) return out.push_back(a);
  peel(a, b, out);
  int splits = 0;
  subtract_in_box(a, b, out, splits);
}

Blocks less(Blocks blocks, std::span<const Block> removed) {
  Blocks rest;
  for (const Block& hole : removed) {
    rest.clear();
    for (const Block& block : blocks) subtract(block, hole, rest);
    check_size(rest);
    blocks.swap(rest);
  }
  return blocks;
}

void join_values(Blocks& blocks) {
  join(blocks, append_values);
}

void join_boxes(Blocks& blocks) {
  join(blocks, append_box);
}

void check_size(const Blocks& blocks) {
  if (blocks.size() > kMaxBlocks / 4) Allowance::check();
  if (blocks.size() > kMaxBlocks) throw Declined{"too many tile shapes"};
}

}  // namespace polyfuse::poly
