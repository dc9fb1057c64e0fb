#include <utility>

#include "engines/designs.h"
#include "engines/engines.h"

// Streaming and lifetimes: counts that can be derived by hand.

namespace polyfuse::testing {
namespace {

class Occupancy : public EngineTest {};
POLYFUSE_ON_EVERY_ENGINE(Occupancy);

TEST_P(Occupancy, HolderStreamsThroughLoopsThatIndexItsTensor) {
  // X is 4 x 6. The loop over m leaves one row; n does not index X, so the loop over k is not reached.
  const Result result =
      run(design(matmul(), {storage("Dram", "X, W, Z"), storage("Buffer", "X"), temporal("m", 1),
                            temporal("n", 1), temporal("k", 1), compute("Z")}));
  EXPECT_EQ(result.holder("Buffer", "X").tile, 24);
  EXPECT_EQ(result.holder("Buffer", "X").live, 6);
  EXPECT_EQ(result.holder("Buffer", "X").fills, 24);
}

TEST_P(Occupancy, StreamingStopsAfterASlidingWindow) {
  // Four outputs read 6 inputs; the unit loop below is not walked.
  const Result result = run(design(convolution(), {storage("Dram", "In, W, Out"), storage("Buffer", "In"),
                                                   temporal("p", 4), temporal("p", 1), compute("Out")}));
  EXPECT_EQ(result.holder("Buffer", "In").live, 6);
}

TEST_P(Occupancy, ElementsInsideADilatedWindowStayLive) {
  // Iteration p touches p, p + 2 and p + 4. Both p + 1 and p + 3 were touched before and will be again.
  const Result result =
      run(design({einsum("Out[p] = In[H: p + 2*r] * W[r]", "0 <= p < 16, 0 <= r < 3")},
                 {storage("Dram", "In, W, Out"), storage("Buffer", "In"), temporal("p", 1), compute("Out")}));
  EXPECT_EQ(result.holder("Buffer", "In").live, 5);
}

TEST_P(Occupancy, HomesAndRetainingHoldersDoNotStream) {
  const Result result =
      run(design(matmul(), {storage("Dram", "W, Z, X"), temporal("m", 2),
                            storage("Buffer", "X", "retain: true"), temporal("m", 1), compute("Z")}));
  EXPECT_EQ(result.holder("Dram", "X").live, 24);
  EXPECT_EQ(result.holder("Buffer", "X").live, 2 * 6);
}

TEST_P(Occupancy, LaterTensorOfOneNodeStopsStreaming) {
  // The holder of Z stands between that of X and the loop.
  const Result result = run(design(
      matmul(), {storage("Dram", "X, W, Z"), storage("Buffer", "X, Z"), temporal("m", 1), compute("Z")}));
  EXPECT_EQ(result.holder("Buffer", "X").live, 24);
  EXPECT_EQ(result.holder("Buffer", "Z").live, 3);
}

TEST_P(Occupancy, AllocationLivesFromItsFirstEinsumToItsLast) {
  const Result result = run(design(
      two_matmuls(), {storage("Dram", "X, Mid, Second, Out"), storage("Dram", "First", "persistent: true"),
                      split({{compute("Mid")}, {compute("Out")}})}));
  EXPECT_EQ(lifetime(result.holder("Dram", "X")), std::pair(0, 0));
  EXPECT_EQ(lifetime(result.holder("Dram", "Mid")), std::pair(0, 1));
  EXPECT_EQ(lifetime(result.holder("Dram", "Out")), std::pair(1, 1));
  EXPECT_EQ(lifetime(result.holder("Dram", "First")), std::pair(0, 1));
}

TEST_P(Occupancy, HolderAboveAFusedLoopLivesThroughoutIt) {
  // First serves Mid alone, but must last until the next iteration. Second is fetched again in each.
  const Result result = run(design(
      two_matmuls(), {storage("Dram", "X, First, Second, Out"), storage("Buffer", "First"), temporal("m", 1),
                      storage("Buffer", "Mid, Second"), split({{compute("Mid")}, {compute("Out")}})}));
  EXPECT_EQ(lifetime(result.holder("Buffer", "First")), std::pair(0, 1));
  EXPECT_EQ(lifetime(result.holder("Buffer", "Second")), std::pair(1, 1));
}

TEST_P(Occupancy, RetainingHolderOutlivesItsEinsumOnlyIfVisitsOverlap) {
  // Every iteration reads all of First, but a new row of X.
  const Result result = run(
      design(two_matmuls(),
             {storage("Dram", "X, First, Second, Out"), temporal("m", 1), storage("Buffer", "Mid"),
              split({{storage("Buffer", "X, First", "retain: true"), compute("Mid")}, {compute("Out")}})}));
  EXPECT_EQ(lifetime(result.holder("Buffer", "First")), std::pair(0, 1));
  EXPECT_EQ(lifetime(result.holder("Buffer", "X")), std::pair(0, 0));
}

TEST_P(Occupancy, BuffersChangeNeitherTrafficNorWhatOneOfThemHolds) {
  // Each of the 2 iterations fills two rows of X, and streams them one at a time.
  const Result result =
      run(design(matmul(), {storage("Dram", "X, W, Z"), temporal("m", 2),
                            storage("Buffer", "X", "buffers: 3"), temporal("m", 1), compute("Z")}));
  EXPECT_EQ(result.holder("Buffer", "X").buffers, 3);
  EXPECT_EQ(result.holder("Buffer", "X").tile, 2 * 6);
  EXPECT_EQ(result.holder("Buffer", "X").live, 6);
  EXPECT_EQ(result.holder("Buffer", "X").fills, 24);
  EXPECT_EQ(result.holder("Dram", "X").buffers, 1);
}

TEST_P(Occupancy, SecondBufferRetainsNothing) {
  // All of W is filled in each of the 4 iterations, though the other buffer has it.
  const Result result = run(design(matmul(), {storage("Dram", "X, W, Z"), temporal("m", 1),
                                              storage("Buffer", "W", "buffers: 2"), compute("Z")}));
  EXPECT_EQ(result.holder("Buffer", "W").fills, 4 * 18);
}

TEST_P(Occupancy, TileIsTheUnionOfStridedAndDenseReads) {
  // {0, 2, 4} and {0, 1} make four elements. isl's coalescing can turn this union into 0..4.
  const Lines einsums = {einsum("Dense[p] = X[Row: p // 5, Column: p % 5]", "0 <= p < 2"),
                         einsum("Strided[p, q] = X[Row: p, Column: 3*q + 2*r] * W[r] * Dense[p]",
                                "0 <= p < 1, 0 <= q < 1, 0 <= r < 3")};
  const Result result = run(design(einsums, {storage("Dram", "X, W, Dense, Strided"), storage("Buffer", "X"),
                                             split({{compute("Dense")}, {compute("Strided")}})}));
  EXPECT_EQ(result.holder("Dram", "X").tile, 4);
  EXPECT_EQ(result.writes("Dense", "Buffer", "X"), 2);
  EXPECT_EQ(result.writes("Strided", "Buffer", "X"), 2);
}

TEST_P(Occupancy, UnusedHolderIsEmptyAndNeverLive) {
  const Result result = run(
      design(two_matmuls(),
             {storage("Dram", "X, First, Mid, Second, Out"),
              split({{storage("Buffer", "Second", "persistent: true"), compute("Mid")}, {compute("Out")}})}));
  EXPECT_EQ(result.holder("Buffer", "Second").tile, 0);
  EXPECT_EQ(lifetime(result.holder("Buffer", "Second")), std::pair(0, -1));
}

}  // namespace
}  // namespace polyfuse::testing
