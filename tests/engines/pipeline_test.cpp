#include <gmock/gmock.h>

#include "engines/designs.h"
#include "engines/engines.h"

// Pipelines: counts that can be derived by hand.

namespace polyfuse::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::SizeIs;

class Pipelines : public EngineTest {};
POLYFUSE_ON_EVERY_ENGINE(Pipelines);

/// A chain on 8 elements in which C also reads A.
Lines residual_chain() {
  return {einsum("A[m] = X[m]", "0 <= m < 8"), einsum("B[m] = A[m]", "0 <= m < 8"),
          einsum("C[m] = B[m] * A[m]", "0 <= m < 8")};
}

std::string three_stages() {
  return pipeline({{storage("Local", "X"), compute("A", "Alu")}, {compute("B", "Fpu")}, {compute("C")}});
}

TEST_P(Pipelines, DataMovesAsInASequence) {
  const auto with = [](std::string_view tag) {
    return run(design(two_convolutions(18),
                      {storage("Dram", "I, WA, WB, B"), temporal("pb", 8), storage("Buffer", "A"),
                       split({{storage("Buffer", "I"), compute("A", "Alu")}, {compute("B")}}, tag)}));
  };
  const Result overlapped = with("!Pipeline");
  const Result in_order = with("!Sequential");
  EXPECT_EQ(overlapped.holder("Buffer", "I").fills, 12 + 10);
  EXPECT_TRUE(overlapped.einsum("A") == in_order.einsum("A"));
  EXPECT_TRUE(overlapped.einsum("B") == in_order.einsum("B"));
  EXPECT_THAT(in_order.pipelines(), SizeIs(0));
}

TEST_P(Pipelines, ArrivalsAreTheIterationsThatExist) {
  // Runs of 3, 3 and 2 are cut into 2, 2 and 1.
  const Result result = run(design(
      residual_chain(), {storage("Dram", "X, A, B, C"), temporal("m", 3), temporal("m", 2), three_stages()}));
  ASSERT_THAT(result.pipelines(), SizeIs(1));
  EXPECT_THAT(result.pipelines()[0].bounds, ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(result.pipelines()[0].arrivals, 5);
}

TEST_P(Pipelines, SpatialIterationsArriveTogether) {
  const Result result =
      run(design(residual_chain(), {storage("Dram", "X, A, B, C"), spatial("m", 4, "Local", "Shared"),
                                    temporal("m", 2), three_stages()}));
  EXPECT_EQ(result.pipelines().at(0).arrivals, 2);
}

TEST_P(Pipelines, IterationWithoutWorkIsNoArrival) {
  // B is made in the first of the 3 iterations and kept, so the pipeline is idle in the others.
  const Lines einsums = {einsum("A[m] = X[m]", "0 <= m < 8"), einsum("B[m] = A[m]", "0 <= m < 8"),
                         einsum("C[m, n] = B[m] * W[n]", "0 <= m < 8, 0 <= n < 3")};
  const Lines stages = {pipeline({{compute("A", "Alu")}, {compute("B")}})};
  const Result result = run(
      design(einsums, {storage("Dram", "X, W, A, B, C"), temporal("n", 1), split({stages, {compute("C")}})}));
  EXPECT_EQ(result.pipelines().at(0).arrivals, 1);
}

TEST_P(Pipelines, HomeHoldsATileForEachStageUpToItsLastConsumer) {
  const Result result = run(design(
      residual_chain(), {storage("Dram", "X, C"), temporal("m", 2), storage("Buffer", "A"),
                         storage("Buffer", "B", "buffers: 3"), storage("Local", "A"), three_stages()}));
  EXPECT_EQ(result.holder("Buffer", "A").stages, 3);
  EXPECT_EQ(result.holder("Buffer", "A").live, 2);
  EXPECT_EQ(result.holder("Buffer", "B").stages, 2);
  EXPECT_EQ(result.holder("Buffer", "B").buffers, 3);
  EXPECT_EQ(result.holder("Local", "A").stages, 1);
  EXPECT_EQ(result.holder("Dram", "X").stages, 1);
  EXPECT_EQ(result.holder("Dram", "C").stages, 1);
}

TEST_P(Pipelines, LifetimeThatMeetsAPipelineCoversIt) {
  // A runs alone, ahead of the stages B and C.
  const Lines stages = {
      pipeline({{storage("Buffer", "A"), compute("B", "Alu")}, {storage("Buffer", "C"), compute("C")}})};
  const Result result =
      run(design(residual_chain(), {storage("Dram", "X, A, B, C"), split({{compute("A")}, stages})}));
  EXPECT_EQ(lifetime(result.holder("Dram", "X")), std::pair(0, 0));
  EXPECT_EQ(lifetime(result.holder("Buffer", "A")), std::pair(1, 2));
  EXPECT_EQ(lifetime(result.holder("Buffer", "C")), std::pair(1, 2));
  EXPECT_EQ(result.holder("Dram", "A").stages, 1);
}

TEST_P(Pipelines, NestedPipelinesAreCountedApart) {
  const Lines inner = {temporal("m", 1), pipeline({{compute("A", "Alu")}, {compute("B", "Fpu")}})};
  const Result result =
      run(design(residual_chain(), {storage("Dram", "X, C"), temporal("m", 4), storage("Buffer", "A, B"),
                                    pipeline({inner, {compute("C")}})}));
  ASSERT_THAT(result.pipelines(), SizeIs(2));
  EXPECT_THAT(result.pipelines()[0].bounds, ElementsAre(0, 2, 3));
  EXPECT_EQ(result.pipelines()[0].arrivals, 2);
  EXPECT_THAT(result.pipelines()[1].bounds, ElementsAre(0, 1, 2));
  EXPECT_EQ(result.pipelines()[1].arrivals, 8);
  // A crosses one boundary in each, and these do not add up.
  EXPECT_EQ(result.holder("Buffer", "A").stages, 2);
}

TEST_P(Pipelines, CopyNeedsNoComputeOfItsOwn) {
  const Lines einsums = {einsum("A[m] = X[m]", "0 <= m < 8", "is_copy_operation: true"),
                         einsum("B[m] = A[m]", "0 <= m < 8")};
  const Result result =
      run(design(einsums, {storage("Dram", "X, B"), temporal("m", 2), storage("Buffer", "A"),
                           pipeline({{compute("A")}, {compute("B")}})}));
  EXPECT_EQ(result.pipelines().at(0).arrivals, 4);
  EXPECT_EQ(result.holder("Buffer", "A").stages, 2);
}

}  // namespace
}  // namespace polyfuse::testing
