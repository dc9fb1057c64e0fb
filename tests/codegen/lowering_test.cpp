#include <gmock/gmock.h>

#include "codegen/gpu_designs.h"
#include "polyfuse/driver/driver.h"

namespace polyfuse::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr GpuMemory kGlobal = GpuMemory::Global;
constexpr GpuMemory kShared = GpuMemory::Shared;

int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

/// 34 inputs, 32 intermediates and 30 outputs.
Design two_convolutions(Nodes mapping) {
  mapping.insert(mapping.begin(), hold("Global", "In, First, Second, Out"));
  return {"P: 30, X: 32, W: 34, R: 3",
          {"Mid[x] = In[W: x + r] * First[r]", "Out[p] = Mid[X: p + r] * Second[r]"},
          mapping};
}

// The tiles of Out are 8, 8, 8 and 6 wide, so those of Mid are 10, 10, 10 and 8, and those of In 12, 12, 12
// and 10.
TEST(FusedConvolutions, EachBlockRecomputesItsHalo) {
  const Spec spec = load_example("fused_conv");
  const Ran ran(spec);
  ASSERT_EQ(ran.program().kernels.size(), 1);
  EXPECT_EQ(ran.program().host.size(), 1);
  EXPECT_EQ(ran.kernel().blocks, 16);
  EXPECT_EQ(ran.buffer("Mid_shared").elements, 10 * 10);
  EXPECT_EQ(evaluate(spec).counts.einsums[0].computes, 1444 * 9);
  EXPECT_EQ(ran.moved("Mid", kShared, kWrite), 1444);
  EXPECT_EQ(ran.moved("In", kGlobal, kRead), 2116);
  EXPECT_EQ(ran.moved("Out", kGlobal, kWrite), 900);
  EXPECT_EQ(ran.moved("Mid", kGlobal, kRead) + ran.moved("Mid", kGlobal, kWrite), 0);
  EXPECT_EQ(ran.program().workspace_bytes, 0);
}

TEST(FusedConvolutions, UnfusedTheyAreTwoLaunches) {
  const Ran ran(load_example("fused_conv", {{"FUSED", "False"}}));
  EXPECT_EQ(ran.program().host.size(), 2);
  EXPECT_EQ(ran.moved("Mid", kGlobal, kWrite), 1024);
  EXPECT_EQ(ran.program().workspace_bytes, 1024 * 4);
}

TEST(FusedConvolutions, AHaloIsRecomputedOrKeptInACircularBuffer) {
  const auto run = [](const char* retain) {
    return Ran(two_convolutions({loop("p", 8), hold("Shared", "Mid", retain),
                                 split({{lanes("x", 1), hold("Registers", "Mid"), compute("Mid")},
                                        {lanes("p", 1), compute("Out")}})}));
  };
  EXPECT_EQ(run("retain: false").moved("Mid", kShared, kWrite), 38);
  const Ran kept = run("retain: true");
  EXPECT_EQ(kept.moved("Mid", kShared, kWrite), 32);
  EXPECT_EQ(kept.buffer("Mid_shared").elements, 10);
  EXPECT_THAT(kept.source(), HasSubstr("% 10"));
}

TEST(Registers, ASlidingWindowIsShiftedAndKeepsConstantIndices) {
  const Ran ran(two_convolutions(
      {loop("p", 1), hold("Registers", "Mid"), split({{compute("Mid")}, {compute("Out")}})}));
  EXPECT_EQ(ran.moved("In", kGlobal, kRead), 32 * 3);
  EXPECT_EQ(ran.buffer("Mid_reg").elements, 3);
  EXPECT_FALSE(ran.buffer("Mid_reg").is_selected) << ran.source();
}

TEST(Registers, InterleavedRunsTakeNoRoomBetweenThem) {
  const Ran ran(
      {"M: 100",
       {"Y[m] = 2 * X[m]"},
       {hold("Global", "X, Y"), hold("Registers", "X"), loop("m", 64), lanes("m", 4), compute("Y")}});
  EXPECT_EQ(ran.buffer("X_reg").elements, 2 * 4);
  EXPECT_FALSE(ran.buffer("X_reg").is_selected);
}

TEST(Registers, AnIndexThatDependsOnTheThreadIsChosenByComparisons) {
  const Ran ran({"M: 8, X: 4, R: 4",
                 {"Y[m, r] = T[X: (m + r) % 4]"},
                 {hold("Global", "T, Y"), lanes("m", 1), hold("Registers", "T"), compute("Y")}});
  EXPECT_TRUE(ran.buffer("T_reg").is_selected);
}

TEST(Threads, WithoutASpatialLoopOneThreadRunsAll) {
  const Ran ran(matmul({}));
  EXPECT_EQ(ran.kernel().blocks * ran.kernel().threads, 1);
  EXPECT_EQ(ran.moved("C", kGlobal, kWrite), 10 * 7 * 5);
  EXPECT_EQ(ran.moved("C", kGlobal, kRead), 10 * 7 * 4);
}

TEST(Threads, PartialSumsAreReadBackOnLaterVisits) {
  const Ran ran(matmul({loop("k", 2), loop("m", 4), hold("Shared", "C"), lanes("n", 1)}));
  EXPECT_EQ(ran.moved("C", kGlobal, kWrite), 70 * 3);
  EXPECT_EQ(ran.moved("C", kGlobal, kRead), 70 * 2);
}

TEST(Threads, AnElementThatOneOperationNamesTwiceIsReadOnce) {
  const Ran ran(
      {"I: 5, J: 5", {"Y[i, j] = X[i] * X[I: j]"}, {hold("Global", "X, Y"), lanes("i", 1), compute("Y")}});
  EXPECT_EQ(ran.moved("X", kGlobal, kRead), 2 * 25 - 5);
}

TEST(Barriers, AMatmulHasTwo) {
  EXPECT_EQ(occurrences(emit_cuda(load_example("matmul")).files[0].text, "__syncthreads();"), 2);
}

TEST(Launches, ALoopAboveIndependentBlocksStaysInTheKernel) {
  const Ran ran(matmul({loop("k", 2), blocks("m", 4), lanes("n", 1)}));
  EXPECT_EQ(ran.program().host.at(0).kernel, 0);
}

TEST(Launches, ALoopAboveBlocksThatReadEachOtherIsTheHosts) {
  const Ran ran(
      two_convolutions({hold("Global", "Mid"), loop("p", 16),
                        split({{blocks("x", 4), compute("Mid")}, {blocks("p", 4), compute("Out")}})}));
  const ir::HostStep& step = ran.program().host.at(0);
  EXPECT_EQ(step.count, 2);
  EXPECT_EQ(step.body.size(), 2);
}

TEST(Launches, ASharedInputOnTheChipKeepsItsUsersInOne) {
  const Ran ran({"M: 9",
                 {"Y[m] = X[m] + 1", "Z[m] = X[m] * 2", "W[m] = Y[m] * Z[m]"},
                 {hold("Global", "X, Y, Z, W"), hold("Shared", "X"),
                  split({{blocks("m", 4), compute("Y")},
                         {blocks("m", 4), compute("Z")},
                         {blocks("m", 2), compute("W")}})}});
  ASSERT_EQ(ran.program().kernels.size(), 2);
  EXPECT_EQ(ran.kernel().einsums.size(), 2);
  EXPECT_EQ(ran.moved("X", kGlobal, kRead), 9);
}

TEST(SharedMemory, BuffersThatAreNotLiveTogetherOverlap) {
  const Ran ran({"M: 8",
                 {"Y[m] = X[m] + 1", "Z[m] = Y[m] * W[m]"},
                 {hold("Global", "X, W, Z"), hold("Shared", "X, Y, W"),
                  split({{lanes("m", 2), compute("Y")}, {lanes("m", 1), compute("Z")}})}});
  EXPECT_EQ(ran.kernel().shared_peak_bytes, 2 * 8 * 4);
  EXPECT_EQ(ran.kernel().shared_bytes, 2 * 8 * 4);
}

TEST(SharedMemory, TheBoxAroundATriangleIsPadding) {
  const Ran ran({"M: 8, N: 8",
                 {"{einsum: 'Y[m] = X[m, n]', iteration_space_shape: [n <= m]}"},
                 {hold("Global", "X, Y"), hold("Shared", "X"), lanes("m", 1), compute("Y")}});
  EXPECT_EQ(ran.kernel().shared_peak_bytes, 36 * 4);
  EXPECT_EQ(ran.kernel().shared_bytes, 64 * 4);
  EXPECT_EQ(ran.moved("X", kGlobal, kRead), 36);
}

TEST(SharedMemory, AStrideIsSqueezedOut) {
  const Ran ran(
      {"P: 6, W: 12", {"Y[p] = X[W: 2 * p]"}, {hold("Global", "X, Y"), hold("Shared", "X"), compute("Y")}});
  EXPECT_EQ(ran.buffer("X_shared").elements, 6);
  EXPECT_EQ(ran.program().arrays[0].elements, 12);
}

TEST(SharedMemory, AccessesThatDriftApartHaveABufferEachAndShareWhatTheyHaveInCommon) {
  const Ran ran({"I: 30, J: 30",
                 {"Y[i, j] = X[i] * X[I: j]"},
                 {hold("Global", "X, Y"), blocks("i", 4), blocks("j", 4), hold("Shared", "X"), lanes("i", 1),
                  hold("Registers", "X"), compute("Y")}});
  EXPECT_EQ(ran.kernel().shared_bytes, (4 + 4) * 4);
  EXPECT_EQ(ran.moved("X", kGlobal, kRead), 2 * 8 * 30 - 30);
}

TEST(Padding, WhatIsNeverMadeIsZeroedAndCountedApart) {
  for (const char* home : {"Global", "Shared", "Registers"}) {
    const Ran ran({"M: 4, X: 6, P: 4, R: 3",
                   {"T[X: m + 1] = A[m]", "Y[p] = T[X: p + r] * W[r]"},
                   {hold("Global", "A, W, Y"), hold(home, "T"), split({{compute("T")}, {compute("Y")}})}});
    Count zeros;
    for (const ir::Bytes& bytes : ran.kernel().traffic) zeros += bytes.zero_fill;
    EXPECT_EQ(zeros, home == std::string("Shared") ? 2 * 4 : 0) << home;
  }
}

TEST(Indices, AreWideOnlyWhereTheyMustBe) {
  const auto is_wide = [](const char* size) {
    return emit_cuda(load_example("matmul", {{"M", size}, {"N", size}})).program->kernels[0].has_wide_indices;
  };
  EXPECT_FALSE(is_wide("46000"));
  EXPECT_TRUE(is_wide("46341"));  // The first square past 2^31.
}

TEST(Indices, WideOnesGiveTheSameResults) {
  const Ran ran({"P: 9, J: 3",
                 {"Y[p] = X[p] * W[J: k - 3000000000]"},
                 {hold("Global", "X, W, Y"), lanes("p", 2), compute("Y")}});
  EXPECT_TRUE(ran.kernel().has_wide_indices);
}

TEST(Attention, IsOneLaunchWhoseScoresStayOnTheChip) {
  const Ran ran(load_example("attention"));
  EXPECT_EQ(ran.program().host.size(), 1);
  EXPECT_EQ(ran.program().workspace_bytes, 0);
  EXPECT_EQ(ran.moved("Weight", kShared, kWrite), 2 * 45 * 46 / 2);
}

// exp(100) is no f32, so this holds only since the greatest logit is taken off first.
TEST(Attention, ASoftmaxHoldsForLogitsOfAHundred) {
  const Ran ran({"M: 4, N: 51",
                 {"Logit[m, n] = 4 * (n - 25) + X[m, n]", "{einsum: 'Top[m] = Logit[m, n]', reduction: max}",
                  "Weight[m, n] = exp(Logit[m, n] - Top[m])", "Norm[m] = Weight[m, n]",
                  "Y[m, n] = Weight[m, n] / Norm[m]"},
                 {hold("Global", "X, Y"), lanes("m", 1), hold("Registers", "Logit, Top, Weight, Norm"),
                  split({{compute("Logit")},
                         {compute("Top")},
                         {compute("Weight")},
                         {compute("Norm")},
                         {compute("Y")}})}});
  EXPECT_THAT(ran.verification().judges[0].outputs, Not(::testing::IsEmpty()));
}

TEST(Types, HalfPrecisionSumsInMemoryEarnAWarning) {
  Design design = matmul({});
  design.types = "All: f16";
  EXPECT_THAT(emit_cuda(load(design)).warnings, ::testing::Contains(HasSubstr("partial sums of tensor 'C'")));
  design.mapping.insert(design.mapping.begin() + 1, hold("Registers", "C"));
  EXPECT_THAT(Ran(design).program().warnings, ::testing::IsEmpty());
}

TEST(Lowering, AWorkspaceLargerThanGlobalMemoryEarnsAWarning) {
  const auto warnings = [](const std::string& sizes) {
    const Spec spec = load({sizes,
                            {"T[m] = X[] * 2", "Y[] = T[m]"},
                            {hold("Global", "X, Y"), loop("m", 4), hold("Global", "T"),
                             split({{compute("T")}, {compute("Y")}})}});
    EXPECT_TRUE(evaluate(spec).fits);
    return emit_cuda(spec).warnings;
  };
  EXPECT_THAT(warnings("M: 2**33"), ::testing::IsEmpty());
  EXPECT_THAT(warnings("M: 2**34"),
              ::testing::ElementsAre(
                  HasSubstr("design.yaml:12: the arguments and the workspace take 68719476744 bytes")));
}

}  // namespace
}  // namespace polyfuse::testing
