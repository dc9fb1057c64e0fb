#include "poly/factor.h"

#include <gtest/gtest.h>

#include "poly/sets.h"

namespace polyfuse::poly {
namespace {

bool equal(const Factor& a, const Factor& b) {
  return a.keys() == b.keys() && a.region().is_subset(b.region()) && b.region().is_subset(a.region());
}

Factor in_isl(const Factor& factor) {
  return Factor(factor.region());
}

/// keys 0 and 1 -> what a window reads under two ragged loops.
Factor random_windows(Dice& dice) {
  const Index outer = dice.between(3, 12);
  const Index inner = dice.between(1, 4);
  const Line tiles =
      Line::interval(0, dice.between(10, 40)).cut(0, outer, dice.between(1, outer)).cut(1, inner, inner);
  const Line taps = Line::interval(0, dice.between(0, 3));
  return {tiles.mapped(dice.between(0, 5) == 0 ? -1 : dice.between(1, 2), dice.between(-3, 3)).plus(taps), 1};
}

TEST(Factor, RaggedCutsKeepFewBlocks) {
  const Line tiles = Line::interval(0, 999'999'999'999).cut(0, 1001, 1001).cut(1, 64, 64);
  EXPECT_EQ(tiles.blocks().size(), 3);  // The last outer tile has one value.
  EXPECT_EQ(tiles.count(), Count(1'000'000'000'000));
  EXPECT_EQ(tiles.largest(kAll), Count(64));
  EXPECT_EQ(tiles.without(kAll), Line::interval(0, 999'999'999'999));
}

TEST(Factor, AHaloStaysInIntegerArithmetic) {
  const Factor windows(Line::interval(0, 3'999'999).cut(0, 4, 4).plus(Line::interval(0, 2)), 1);
  const Factor fresh = windows.subtract(windows.carried(0, 0));
  EXPECT_NE(fresh.line(), nullptr);
  EXPECT_EQ(fresh.count(), Count(4'000'002));
}

TEST(Factor, InterleavedStridesGoToIsl) {
  const Factor both =
      Factor(Line::interval(0, 9).mapped(2, 0), 1).unite(Factor(Line::interval(0, 9).mapped(3, 0), 1));
  EXPECT_EQ(both.line(), nullptr);
  EXPECT_EQ(both.count(), Count(16));  // 0, 6, 12 and 18 are in both.
}

TEST(Factor, JoiningStridedPiecesAddsNoPoint) {
  const Factor evens = in_isl(Factor(Line::interval(0, 2).mapped(2, 0), 1));
  EXPECT_EQ(evens.unite(in_isl(Factor(Line::interval(0, 1), 1))).count(), Count(4));
}

TEST(Factor, LinesAgreeWithIsl) {
  Dice dice(5);
  int lines = 0;
  for (int round = 0; round < 40; ++round) {
    const Factor a = random_windows(dice);
    const Factor b = random_windows(dice);
    SCOPED_TRACE(round);
    const auto check = [&](const char* name, auto operation) {
      const Factor result = operation(a, b);
      const Factor expected = operation(in_isl(a), in_isl(b));
      EXPECT_TRUE(equal(result, expected)) << name;
      EXPECT_EQ(result.count(), expected.count()) << name;
      EXPECT_EQ(result.largest(kAll), expected.largest(kAll)) << name;
      lines += result.line() != nullptr ? 1 : 0;
    };
    check("intersect", [](const Factor& x, const Factor& y) { return x.intersect(y); });
    check("subtract", [](const Factor& x, const Factor& y) { return x.subtract(y); });
    check("unite", [](const Factor& x, const Factor& y) { return x.unite(y); });
    check("without", [](const Factor& x, const Factor&) { return x.without(bit(0)); });
    check("first", [](const Factor& x, const Factor&) { return x.first(kAll); });
    check("last", [](const Factor& x, const Factor&) { return x.mirrored(kAll).first(kAll); });
    check("carried", [](const Factor& x, const Factor&) { return x.carried(0, bit(1)); });
  }
  EXPECT_GT(lines, 170) << "most results must come from integer arithmetic";
}

}  // namespace
}  // namespace polyfuse::poly
