#include "poly/work.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <isl/set.h>

#include "poly/counter.h"
#include "poly/sets.h"
#include "poly/union.h"
#include "polyfuse/spec/error.h"

namespace polyfuse::poly {
namespace {

constexpr double kHardlyAnyTime = 0.01;
constexpr const char* kTriangle = "{ [m, p] : 0 <= p <= m < 1000 }";

auto runs_out_of_time() {
  return testing::ThrowsMessage<LimitError>(testing::HasSubstr("0.015 s of processor time"));
}

TEST(Allowance, EndsManySmallSteps) {
  const Allowance allowance(1, kHardlyAnyTime);
  const auto count_often = [] {
    for (int i = 0; i < 1'000'000; ++i) count_points(parse(kTriangle));
  };
  EXPECT_THAT(count_often, runs_out_of_time());
}

TEST(Allowance, StopsIslWithinOneStepAndLeavesItUsable) {
  {
    const Set cube = parse("{ [a, b, c] : 0 <= a, b, c < 100000 }");
    const Allowance allowance(1, kHardlyAnyTime);
    begin_step();
    const auto enumerate = [&] { const Val points(isl_set_count_val(cube.get())); };
    EXPECT_THAT(enumerate, runs_out_of_time());
  }
  EXPECT_EQ(count_points(parse(kTriangle)), 500'500);
}

TEST(Allowance, GrowsWithTheEinsumsAndYieldsToAnOuterOne) {
  const Allowance outer(100, kHardlyAnyTime / 10);
  const Allowance inner(1, 1000);
  const auto spin = [] {
    for (int i = 0; i < 100'000'000; ++i) Allowance::check();
  };
  EXPECT_THAT(spin, runs_out_of_time());
}

TEST(StepLimits, IslGivesNoPartialCountPastItsOperations) {
  const Set cube = parse("{ [a, b, c] : 0 <= a, b, c < 100000 }");
  const auto enumerate = [&] {
    begin_step();
    const Val points(isl_set_count_val(cube.get()));
  };
  EXPECT_THAT(enumerate, testing::ThrowsMessage<LimitError>(testing::HasSubstr("too intricate")));
}

TEST(StepLimits, AUnionHasAtMostTwoThousandProducts) {
  EXPECT_EQ(disjoint_union(std::vector<Product>(2000)).size(), 1);
  EXPECT_THAT([] { disjoint_union(std::vector<Product>(2001)); },
              testing::ThrowsMessage<LimitError>(testing::HasSubstr("too many different shapes")));
}

}  // namespace
}  // namespace polyfuse::poly
