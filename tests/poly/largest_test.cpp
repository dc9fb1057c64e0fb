#include "poly/largest.h"

#include <gtest/gtest.h>

#include <map>

#include "poly/sets.h"

namespace polyfuse::poly {
namespace {

Count largest(const std::string& set, int keys) {
  const CountTerm term{parse(set)};
  return largest_sum({&term, 1}, keys);
}

TEST(Largest, FindsAFullTileUnderACausalMask) {
  EXPECT_EQ(largest("{ [i, j, m, p] : 1000i <= m < 1000i + 1000 and 768j <= p < 768j + 768 and "
                    "0 <= p <= m < 1000000000000 }",
                    2),
            Count(1000 * 768));
}

TEST(Largest, PassesOverAShortLastRow) {
  // Rows 999999996 to 999999999 have 999999997 + ... + 1000000000 points; the last tile has one row.
  EXPECT_EQ(largest("{ [i, m, p] : 4i <= m < 4i + 4 and 0 <= p <= m <= 1000000000 }", 1),
            Count(3'999'999'994));
}

TEST(Largest, FindsTheBestPhaseOfANarrowWindow) {
  // Two diagonals through 4 rows and 3 columns: 2 in each column at best.
  EXPECT_EQ(largest("{ [i, j, m, p] : 4i <= m < 4i + 4 and 3j <= p < 3j + 3 and m - 2 < p <= m and "
                    "0 <= p and m < 1000000000000 }",
                    2),
            Count(6));
}

TEST(Largest, FollowsAFloorOfTheKey) {
  // Four values in a row, halved, span 3 if the first is odd.
  EXPECT_EQ(
      largest("{ [t, x] : 0 <= t < 1000000000000 and exists p : 3t <= p < 3t + 4 and x = floor(p / 2) }", 1),
      Count(3));
}

TEST(Largest, FindsAPeakInTheMiddle) {
  // (k + 1) (2001 - k)
  EXPECT_EQ(largest("{ [k, x, y] : 0 <= x <= k <= y <= 2000 }", 1), Count(1001 * 1001));
}

TEST(Largest, AgreesWithEnumerationOnRandomSums) {
  Dice dice(4);
  for (int round = 0; round < 40; ++round) {
    const int keys = static_cast<int>(dice.between(1, 2));
    const int dimensions = keys + static_cast<int>(dice.between(1, 2));
    // 3 a + 2 b - the part of a in its first piece
    const RandomSet a(dice, dimensions, 8, 3);
    const RandomSet b(dice, dimensions, 8, 3);
    RandomSet part = a;
    part.pieces.resize(1);
    std::map<std::vector<Index>, Index> sums;
    std::vector<CountTerm> terms;
    for (const auto& term : {std::pair<const RandomSet&, Index>{a, 3}, {b, 2}, {part, -1}}) {
      term.first.for_each_point([&](const auto& point) {
        sums[{point.begin(), point.begin() + keys}] += term.second;
      });
      terms.push_back({parse(term.first.text()), std::abs(term.second), term.second < 0});
    }
    Index expected = 0;
    for (const auto& entry : sums) expected = std::max(expected, entry.second);
    ASSERT_EQ(largest_sum(terms, keys, 0), Count(expected)) << "bounding " << a.text() << b.text();
    ASSERT_EQ(largest_sum(terms, keys, 1'000'000), Count(expected)) << "visiting " << a.text() << b.text();
  }
}

}  // namespace
}  // namespace polyfuse::poly
