#include "polyfuse/analysis/plan.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <future>

#include "engines/designs.h"
#include "polyfuse/frontend/load.h"

namespace polyfuse::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

Spec load(const std::string& text) {
  return load_sources({{kDesignFile, text}});
}

Spec triangle(int rows, int tile) {
  return load(
      design({einsum("Z[m] = X[m, k] * W[k]", fmt::format("0 <= m < {0}, 0 <= k < {0}, k <= m", rows))},
             {storage("Dram", "X, W, Z"), temporal("m", tile), storage("Buffer", "W"), compute("Z")}));
}

TEST(Plan, RunsWithOtherSizesAsAFreshPlanWould) {
  const Spec spec = triangle(8, 2);
  const Plan plan(spec);
  Sizes sizes = plan.sizes();
  sizes.tiles[0] = {7, 7};
  sizes.ranges[0] = {{0, 99}, {0, 99}};
  const Counts counts = plan.run(sizes);
  EXPECT_EQ(counts.einsums[0].computes, Count(5050));
  EXPECT_TRUE(counts == Plan(triangle(100, 7)).run());
  EXPECT_EQ(plan.run().einsums[0].computes, Count(36));
}

TEST(Plan, RefusesSizesOfAnotherShapeOrWithoutOperations) {
  const Spec spec = triangle(8, 2);
  const Plan plan(spec);
  EXPECT_THROW(plan.run(Sizes{}), std::invalid_argument);
  Sizes sizes = plan.sizes();
  sizes.tiles[0].size = 0;
  EXPECT_THROW(plan.run(sizes), InputError);
  sizes = plan.sizes();
  sizes.ranges[0] = {{0, 3}, {4, 7}};
  EXPECT_THAT([&] { plan.run(sizes); }, ThrowsMessage<InputError>(HasSubstr("has no operations")));
}

TEST(Plan, RunsOnSeveralThreads) {
  const Spec spec = triangle(1000, 7);
  const Plan plan(spec);
  std::vector<std::future<Counts>> runs(4);
  for (auto& run : runs) run = std::async(std::launch::async, [&] { return plan.run(); });
  for (auto& run : runs) EXPECT_TRUE(run.get() == plan.run());
}

TEST(Plan, NamesTheEinsumAndLoopOfACountPast128Bits) {
  const std::string text =
      design({einsum("Z[m] = X[m, k] * W[k, n]",
                     "0 <= m < 100000000000000, 0 <= k < 100000000000000, 0 <= n < 100000000000000")},
             {storage("Dram", "X, W, Z"), at_fault(temporal("m", 3)), compute("Z")});
  EXPECT_THAT([&] { Plan(load(text)).run(); },
              ThrowsMessage<InputError>(AllOf(StartsWith(fault_location(text)), HasSubstr("einsum 'Z'"),
                                              HasSubstr("loop over 'm'"))));
}

TEST(Plan, RefusesMoreLoopsThanItHasKeys) {
  Lines nodes(62, temporal("m", 2));
  nodes.insert(nodes.begin(), storage("Dram", "X, W, Z"));
  nodes.push_back(compute("Z"));
  EXPECT_THAT([&] { Plan(load(design(matmul(), nodes))).run(); },
              ThrowsMessage<InputError>(HasSubstr("62 loops and 3 rank variables; at most 64")));
}

TEST(WorkloadSize, CountsThePointsAndElementsThatExist) {
  // p + r < 6 leaves 15 of 18 operations, and a stride of 2 leaves holes.
  const Spec spec = load(R"(workload:
  bits_per_value: {All: 8}
  rank_sizes: {P: 6, H: 6, R: 3}
  einsums:
  - "O[p] = I[H: p + r] * W[r] * Sparse[G: 2 * p]"
)");
  const WorkloadSize size = measure_workload(spec.workload);
  EXPECT_EQ(size.einsums[0].operations, Count(15));
  EXPECT_THAT(size.elements, ::testing::UnorderedElementsAre(6, 3, 6, 6));
}

}  // namespace
}  // namespace polyfuse::testing
