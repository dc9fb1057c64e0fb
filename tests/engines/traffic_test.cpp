#include "engines/designs.h"
#include "engines/engines.h"

// Fills, drains, reads and writes: counts that can be derived by hand.

namespace polyfuse::testing {
namespace {

class Movement : public EngineTest {};
POLYFUSE_ON_EVERY_ENGINE(Movement);

TEST_P(Movement, RetainedHaloIsFetchedOnce) {
  // Four windows of 6 cover 18 inputs.
  const auto fills = [](std::string_view options) {
    const Result result = run(design(convolution(), {storage("Dram", "In, W, Out"), temporal("p", 4),
                                                     storage("Buffer", "In", options), compute("Out")}));
    return result.holder("Buffer", "In").fills;
  };
  EXPECT_EQ(fills("retain: true"), 18);
  EXPECT_EQ(fills(""), 4 * 6);
}

TEST_P(Movement, LeafKeepsOneValueForOneStep) {
  // Every operation reads both inputs and updates the sum, which starts as zero for each of 12 outputs.
  const Result result = run(design(matmul(), {storage("Dram", "X, W, Z"), compute("Z")}));
  EXPECT_EQ(result.reads("Z", "Dram", "X"), 72);
  EXPECT_EQ(result.reads("Z", "Dram", "Z"), 72 - 12);
  EXPECT_EQ(result.writes("Z", "Dram", "Z"), 72);
  EXPECT_EQ(result.holder("Dram", "Z").served, 60 + 72);
}

TEST_P(Movement, InputAccessedTwiceIsReadOnceWhereTheIndicesMeet) {
  // Of 9 operations, the 3 on the diagonal read one element and the others two.
  const Result result = run(design({einsum("G[i, j] = X[N: i] * X[N: j]", "0 <= i < 3, 0 <= j < 3")},
                                   {storage("Dram", "X, G"), compute("G")}));
  EXPECT_EQ(result.reads("G", "Dram", "X"), 3 + 6 * 2);
}

TEST_P(Movement, OverlappingWindowsAreMulticast) {
  // Four instances take 6 inputs each, 18 different ones in all, and the same 3 weights.
  const auto spread = [](std::string_view dimension) {
    return run(design(convolution(), {storage("Dram", "In, W, Out"), spatial("p", 4, "Local", dimension),
                                      storage("Local", "In, W"), compute("Out")}));
  };
  const Result shared = spread("Shared");
  EXPECT_EQ(shared.holder("Local", "In").fills, 4 * 6);
  EXPECT_EQ(shared.holder("Local", "In").parent_moved, 18);
  EXPECT_EQ(shared.traffic("Out", "Local", "In").busiest[kWrite], 6);
  EXPECT_EQ(shared.reads("Out", "Dram", "W"), 3);

  const Result apart = spread("Private");
  EXPECT_EQ(apart.reads("Out", "Dram", "In"), 4 * 6);
  EXPECT_EQ(apart.reads("Out", "Dram", "W"), 4 * 3);
}

TEST_P(Movement, PartialSumsAreReducedOnTheWayUp) {
  // Three instances each drain all 12 outputs at one time.
  const Result result = run(design(matmul(), {storage("Dram", "X, W, Z"), spatial("k", 2, "Local", "Shared"),
                                              storage("Local", "Z"), compute("Z")}));
  EXPECT_EQ(result.holder("Local", "Z").drains, 3 * 12);
  EXPECT_EQ(result.holder("Local", "Z").fills, 0);
  EXPECT_EQ(result.writes("Z", "Dram", "Z"), 12);
}

TEST_P(Movement, SpilledPartialSumsComeBack) {
  // The 12 outputs leave after each of 3 iterations, and come back for all but the first.
  const Result result = run(
      design(matmul(), {storage("Dram", "X, W, Z"), temporal("k", 2), storage("Buffer", "Z"), compute("Z")}));
  EXPECT_EQ(result.holder("Buffer", "Z").drains, 3 * 12);
  EXPECT_EQ(result.holder("Buffer", "Z").fills, 2 * 12);
  EXPECT_EQ(result.reads("Z", "Dram", "Z"), 2 * 12);
}

TEST_P(Movement, RetainedPartialSumsLeaveOnce) {
  const Result result = run(design(matmul(), {storage("Dram", "X, W, Z"), temporal("k", 2),
                                              storage("Buffer", "Z", "retain: true"), compute("Z")}));
  EXPECT_EQ(result.holder("Buffer", "Z").drains, 12);
  EXPECT_EQ(result.holder("Buffer", "Z").fills, 0);
}

TEST_P(Movement, ParentSkipsTheFirstReadOnlyIfBothSkip) {
  // Buffer fetches its 12 zeros although Dram would skip them, and serves them although Mac would.
  const Result result =
      run(design(matmul(), {storage("Dram", "X, W, Z"), storage("Buffer", "Z"), compute("Z")}, R"(arch:
  nodes:
  - !Memory {name: Dram, component_class: Dummy, size: inf}
  - !Memory {name: Buffer, component_class: Dummy, size: inf, skip_initial_output_write: false}
  - !Compute {name: Mac, component_class: Dummy}
)"));
  EXPECT_EQ(result.holder("Buffer", "Z").fills, 12);
  EXPECT_EQ(result.reads("Z", "Dram", "Z"), 12);
  EXPECT_EQ(result.reads("Z", "Buffer", "Z"), 72 + 12);
}

TEST_P(Movement, SharedInputIsFilledOnceForItsFirstReader) {
  const Result result =
      run(design(two_readers(), {storage("Dram", "X, U, V, Left, Right"), temporal("[m, row]", 2),
                                 storage("Buffer", "X"), split({{compute("Left")}, {compute("Right")}})}));
  EXPECT_EQ(result.holder("Buffer", "X").fills, 16);
  EXPECT_EQ(result.reads("Left", "Dram", "X"), 16);
  EXPECT_EQ(result.reads("Right", "Dram", "X"), 0);
}

TEST_P(Movement, WhatAProducerWroteIsNotFilledForItsConsumer) {
  // Mid passes through Buffer. Its 24 elements still drain to their home, at the producer's expense.
  const Result result =
      run(design(two_matmuls(), {storage("Dram", "X, First, Mid, Second, Out"), temporal("m", 1),
                                 storage("Buffer", "Mid"), split({{compute("Mid")}, {compute("Out")}})}));
  EXPECT_EQ(result.holder("Buffer", "Mid").fills, 0);
  EXPECT_EQ(result.writes("Mid", "Dram", "Mid"), 24);
  EXPECT_EQ(result.reads("Out", "Dram", "Mid"), 0);
}

TEST_P(Movement, TollCountsWhatPassesInItsDirection) {
  // X goes down once: 24. Z goes up 3 times and down twice, but Link charges outputs only on the way up.
  const Result result = run(design(matmul(), {storage("Dram", "X, W, Z"), toll("Link", "X, Z"),
                                              temporal("k", 2), storage("Buffer", "X, Z"), compute("Z")}));
  EXPECT_EQ(result.reads("Z", "Link", "X"), 24);
  EXPECT_EQ(result.reads("Z", "Link", "Z"), 3 * 12);
  EXPECT_EQ(result.writes("Z", "Link", "Z"), 0);
  EXPECT_EQ(result.reads("Z", "Dram", "Z"), 2 * 12);
}

TEST_P(Movement, TollPassesOnlyWhatTheChildTakes) {
  // Dram reads Z for all 3 visits, but Buffer starts from zero and takes only the later 2.
  constexpr std::string_view kEagerDram = R"(arch:
  nodes:
  - !Memory {name: Dram, component_class: Dummy, size: inf, skip_initial_output_write: false}
  - !Toll {name: Link, component_class: Dummy, direction: down}
  - !Memory {name: Buffer, component_class: Dummy, size: inf}
  - !Compute {name: Mac, component_class: Dummy}
)";
  const Result result = run(design(
      matmul(),
      {storage("Dram", "X, W, Z"), toll("Link", "Z"), temporal("k", 2), storage("Buffer", "Z"), compute("Z")},
      kEagerDram));
  EXPECT_EQ(result.reads("Z", "Dram", "Z"), 3 * 12);
  EXPECT_EQ(result.reads("Z", "Link", "Z"), 2 * 12);
}

std::string copy_into(std::string_view component) {
  return design({einsum("Near[m] = Far[m]", "0 <= m < 8", "is_copy_operation: true"),
                 einsum("Out[m, n] = Near[m] * W[n]", "0 <= m < 8, 0 <= n < 3")},
                {storage("Dram", "Far, W, Out"), temporal("m", 4), storage(component, "Near"),
                 split({{compute("Near")}, {compute("Out")}})});
}

TEST_P(Movement, CopyMovesDataBetweenItsHomes) {
  // Two tiles of 4, booked under the source at both ends.
  const Result result = run(copy_into("Buffer"));
  EXPECT_EQ(result.einsum("Near").computes, 0);
  EXPECT_EQ(result.reads("Near", "Dram", "Far"), 8);
  EXPECT_EQ(result.writes("Near", "Buffer", "Far"), 8);
  EXPECT_EQ(result.holder("Buffer", "Near").tile, 4);
}

TEST_P(Movement, CopyWithinOneMemoryIsFree) {
  const Result result = run(copy_into("Dram"));
  EXPECT_EQ(result.reads("Near", "Dram", "Far"), 0);
  EXPECT_EQ(result.writes("Near", "Dram", "Far"), 0);
}

TEST_P(Movement, InstancesMultiplyTrafficButNotTiles) {
  const Result result = run(design({einsum("Y[m] = X[m]", "0 <= m < 8", "n_instances: 3")},
                                   {storage("Dram", "X, Y"), storage("Buffer", "X"), compute("Y")}));
  EXPECT_EQ(result.einsum("Y").computes, 3 * 8);
  EXPECT_EQ(result.holder("Buffer", "X").fills, 3 * 8);
  EXPECT_EQ(result.holder("Buffer", "X").tile, 8);
}

}  // namespace
}  // namespace polyfuse::testing
