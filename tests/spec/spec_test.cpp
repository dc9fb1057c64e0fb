#include <gtest/gtest.h>

#include <array>
#include <limits>

#include "polyfuse/spec/architecture.h"
#include "polyfuse/spec/count.h"

namespace polyfuse {
namespace {

constexpr std::uint64_t kLargest64 = std::numeric_limits<std::uint64_t>::max();

TEST(Count, IsExactBeyond64Bits) {
  const Count two_to_64 = Count(kLargest64) + 1;
  EXPECT_TRUE(Count(kLargest64).fits_uint64());
  EXPECT_FALSE(two_to_64.fits_uint64());
  EXPECT_EQ((two_to_64 + 1).str(), "18446744073709551617");
  EXPECT_EQ(two_to_64.to_double(), 0x1p64);
  EXPECT_EQ((two_to_64 * 10 + 7) / 10, two_to_64);
  EXPECT_EQ((two_to_64 * 10 + 7) % 10, 7);
  EXPECT_LT(Count(kLargest64), two_to_64);
}

TEST(Count, NeverWraps) {
  const Count two_to_64 = Count(kLargest64) + 1;
  const Count largest = two_to_64 * kLargest64 + kLargest64;
  EXPECT_EQ(largest.str(), "340282366920938463463374607431768211455");
  EXPECT_THROW(largest + 1, LimitError);
  EXPECT_THROW(two_to_64 * two_to_64, LimitError);
  EXPECT_THROW(Count(1) - 2, InternalError);
  EXPECT_THROW(Count(-1), InternalError);
}

TEST(Location, PrefixesWhatItKnows) {
  const auto file = std::make_shared<const std::string>("a.yaml");
  EXPECT_EQ((Location{file, 3}.prefix("wrong")), "a.yaml:3: wrong");
  EXPECT_EQ((Location{file, 0}.prefix("wrong")), "a.yaml: wrong");
  EXPECT_EQ(Location{}.prefix("wrong"), "wrong");
}

TEST(Suggestion, NamesTheNearestSpelling) {
  const std::vector<std::string> known = {"First", "Second", "Seconds"};
  EXPECT_EQ(suggestion("Frist", known), "; did you mean 'First'?");
  EXPECT_EQ(suggestion("FIRST", known), "; did you mean 'First'?");
  EXPECT_EQ(suggestion("Secnds", known), "; did you mean 'Seconds'?");
}

TEST(Suggestion, ListsOnlyAFewNamesWhenNoneIsNear) {
  EXPECT_EQ(suggestion("Z", {"A", "B"}), "; expected one of: A, B");
  EXPECT_EQ(suggestion("Z", std::vector<std::string>(13, "A")), "");
  EXPECT_EQ(suggestion("Z", {}), "");
}

TEST(Index, DivisionRoundsTheSameWayOnBothSidesOfZero) {
  EXPECT_EQ(floor_divide(7, 2), 3);
  EXPECT_EQ(floor_divide(-7, 2), -4);
  EXPECT_EQ(floor_divide(-8, 2), -4);
  EXPECT_EQ(ceil_divide(7, 2), 4);
  EXPECT_EQ(ceil_divide(-7, 2), -3);
  EXPECT_EQ(ceil_divide(8, 2), 4);
}

TEST(IndexExpression, EvaluatesAndPrintsAWindow) {
  const IndexExpression index{.constant = -1, .terms = {{0, 2}, {2, 1}}};
  EXPECT_EQ(index.at(std::array<Index, 3>{5, 100, 2}), 11);
  EXPECT_EQ(index.variables(), 0b101U);
  EXPECT_EQ(index.str({"p", "c", "r"}), "2*p + r - 1");
  EXPECT_EQ(IndexExpression{}.str({}), "0");
}

TEST(IndexExpression, RemainderIsNeverNegative) {
  const IndexExpression x{.terms = {{0, 1}}};
  const IndexExpression remainder{.terms = x.terms, .quotients = {{-4, x, 4}}};
  EXPECT_EQ(remainder.at(std::array<Index, 1>{7}), 3);
  EXPECT_EQ(remainder.at(std::array<Index, 1>{-1}), 3);
  EXPECT_EQ(remainder.str({"x"}), "x - 4*((x) // 4)");
}

TEST(IndexExpression, EqualityIgnoresTheOrderOfTerms) {
  const IndexExpression sum{.terms = {{0, 1}, {1, 2}}};
  EXPECT_EQ(sum, (IndexExpression{.terms = {{1, 2}, {0, 1}}}));
  EXPECT_NE(sum, (IndexExpression{.terms = {{0, 2}, {1, 1}}}));
}

TEST(IndexExpression, OverflowIsAnError) {
  const IndexExpression index{.terms = {{0, Index{1} << 40}}};
  EXPECT_THROW(index.at(std::array{Index{1} << 40}), LimitError);
}

TEST(Condition, CombinesItsParts) {
  const Condition x_at_least_2{.expression = {.constant = -2, .terms = {{0, 1}}}};
  const Condition y_at_most_0{.expression = {.terms = {{1, -1}}}};
  const Condition both{.kind = Condition::Kind::All, .parts = {x_at_least_2, y_at_most_0}};
  const Condition either{.kind = Condition::Kind::Any, .parts = both.parts};
  EXPECT_TRUE(both.holds_at(std::array<Index, 2>{2, 0}));
  EXPECT_FALSE(both.holds_at(std::array<Index, 2>{2, 1}));
  EXPECT_TRUE(either.holds_at(std::array<Index, 2>{2, 1}));
  EXPECT_FALSE(either.holds_at(std::array<Index, 2>{1, 1}));
  EXPECT_EQ(either.variables(), 0b11U);
}

TEST(Formula, AppliesEachOperationToTheCalls) {
  using enum Formula::Operation;
  const Formula reads{.operation = Calls, .action = kRead};
  const Formula writes{.operation = Calls, .action = kWrite};
  const auto value = [](Formula::Operation operation, const std::vector<Formula>& operands) {
    return Formula{.operation = operation, .operands = operands}.at(std::array{6.0, 2.0});
  };
  EXPECT_EQ(value(Add, {reads, writes}), 8);
  EXPECT_EQ(value(Subtract, {reads, writes}), 4);
  EXPECT_EQ(value(Multiply, {reads, writes}), 12);
  EXPECT_EQ(value(Divide, {reads, writes}), 3);
  EXPECT_EQ(value(Power, {reads, writes}), 36);
  EXPECT_EQ(value(Minimum, {reads, writes}), 2);
  EXPECT_EQ(value(Maximum, {reads, writes}), 6);
  EXPECT_EQ(value(Less, {writes, reads}), 1);
  EXPECT_EQ(value(Less, {reads, reads}), 0);
  EXPECT_EQ(value(Equal, {reads, reads}), 1);
  EXPECT_EQ(value(Equal, {reads, writes}), 0);
  EXPECT_EQ(value(Floor, {{.constant = -1.5}}), -2);
  EXPECT_NEAR(value(Log, {writes}), 0.693147, 1e-6);
  EXPECT_EQ(value(Select, {{.constant = 1}, reads, writes}), 6);
  EXPECT_EQ(value(Select, {{.constant = 0}, reads, writes}), 2);
}

TEST(Architecture, ASideBranchEnclosesOnlyItself) {
  const Architecture architecture{.components = {{.outer = -1}, {.outer = 0}, {.outer = 0}, {.outer = 2}}};
  EXPECT_TRUE(architecture.encloses(0, 3));
  EXPECT_TRUE(architecture.encloses(1, 1));
  EXPECT_FALSE(architecture.encloses(1, 3));
  EXPECT_FALSE(architecture.encloses(3, 2));
}

}  // namespace
}  // namespace polyfuse
