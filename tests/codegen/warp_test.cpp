#include <gmock/gmock.h>

#include <set>

#include "codegen/gpu_designs.h"
#include "polyfuse/driver/driver.h"
#include "polyfuse/spec/distribution.h"

// Tiles that a warp holds, and rings of buffers.

namespace polyfuse::testing {
namespace {

using ::testing::HasSubstr;

std::string in_warp(const std::string& einsum) {
  return "!Compute {einsum: " + einsum + ", component: WarpCores}";
}

Design product(Nodes mapping, const std::string& types = "All: f16",
               const std::string& sizes = "M: 16, N: 16, K: 32") {
  Design design = matmul(std::move(mapping), sizes);
  design.mapping.back() = in_warp("C");
  design.types = types;
  return design;
}

// Lane 4i + j has row i, and the columns 2j, 2j + 1, 2j + 8 and 2j + 9.
TEST(Registers, TheTilesOfLanesAreADistribution) {
  const Ran ran(matmul({hold("Registers", "C"), loop("k", 1), hold("Registers", "A, B"), lanes("m", 1),
                        loop("n", 8), lanes("n", 2)},
                       "M: 8, N: 16, K: 3"));
  const Distribution& sums = *ran.buffer("C_reg").distribution;
  EXPECT_EQ(sums, Distribution({{8}, {2, 4, 2}}, {}, {{{0, 0}, {1, 1}}}, {{1, 0}, {1, 2}}));
  EXPECT_EQ(sums.element_in_register({14}, 3), (std::vector<Index>{3, 13}));
  EXPECT_EQ(ran.buffer("A_reg").distribution->replicas(), std::vector<Index>{4});
  EXPECT_EQ(ran.buffer("B_reg").distribution->replicas(), std::vector<Index>{8});
}

TEST(Registers, StepsTellWhereTheTilesOfLanesOverlap) {
  const Ran ran(Design{
      .sizes = "P: 16, R: 3",
      .einsums = {"Out[p] = In[H: p + r] * Taps[r]"},
      .mapping = {hold("Global", "In, Taps, Out"), lanes("p", 2), hold("Registers", "In"), compute("Out")}});
  EXPECT_EQ(ran.buffer("In_reg").distribution->factors(), (std::vector<std::vector<Index>>{{8, 4}}));
  EXPECT_EQ(ran.buffer("In_reg").digit_steps, (std::vector<std::vector<Index>>{{2, 1}}));
}

TEST(Fragments, AProductHasTheDistributionsOfTheInstruction) {
  const Ran ran(product({hold("Fragments", "A, B, C")}, "All: bf16", "M: 16, N: 16, K: 16"));
  const auto elements = [](const Distribution& distribution, Index columns) {
    std::set<std::vector<Index>> all;
    for (Index number = 0; number < distribution.registers(); ++number) {
      const std::vector<Index> element = distribution.element_in_register({5}, number);
      if (element[1] < columns) all.insert(element);
    }
    return all;
  };
  EXPECT_EQ(elements(*ran.buffer("A_frag").distribution, 16), elements(Distribution::mma_a(), 16));
  EXPECT_EQ(elements(*ran.buffer("B_frag").distribution, 8), elements(Distribution::mma_b(), 8));
  EXPECT_EQ(elements(*ran.buffer("C_frag").distribution, 8), elements(Distribution::mma_c(), 8));
}

TEST(Fragments, TheFirstProductFeedsTheSecondFromRegisters) {
  const Ran ran(load_example("fused_mlp_f16"));
  for (const ir::Bytes& bytes : ran.kernel().traffic) {
    EXPECT_THAT(ran.program().tensors[bytes.tensor], ::testing::Not(::testing::AnyOf("Linear", "Hidden")));
  }
  EXPECT_THAT(ran.source(), HasSubstr("pf::mma<__half>(Out_frag"));
}

TEST(Fragments, ARowIsReducedByShufflesAndStoredOnce) {
  const Ran ran({"M: 13, N: 21",
                 {"{einsum: 'Y[m] = X[m, n]', reduction: max}"},
                 {hold("Global", "X, Y"), hold("Fragments", "X, Y"), in_warp("Y")}});
  EXPECT_THAT(ran.source(), HasSubstr("pf::shuffle_xor("));
  EXPECT_EQ(ran.moved("Y", GpuMemory::Global, kWrite), 13);
}

TEST(Fragments, AMaximumOfOneValueSurvivesStepsWithoutAny) {
  const Ran ran(
      {"M: 12, N: 12",
       {"{einsum: 'Y[m] = X[m, n]', reduction: max, iteration_space_shape: [n = m]}"},
       {hold("Global", "X, Y"), hold("Fragments", "Y"), loop("n", 8), hold("Fragments", "X"), in_warp("Y")}});
  EXPECT_EQ(ran.moved("X", GpuMemory::Global, kRead), 12);
}

TEST(Fragments, AStatedDistributionIsKeptAndFollowed) {
  const std::string stated =
      "distribution: {digits: {M: [2], N: [16, 4]}, lanes: [M.0, N.0], registers: [N.1]}";
  const Ran ran({"M: 4, N: 64",
                 {"Y[m, n] = X[m, n] + Bias[n]"},
                 {hold("Global", "X, Bias, Y"), hold("Fragments", "X", stated), hold("Fragments", "Bias, Y"),
                  in_warp("Y")}});
  EXPECT_THAT(ran.buffer("Y_frag").distribution->element_in_register({17}, 2), ::testing::ElementsAre(1, 6));
  EXPECT_THAT(ran.source(), HasSubstr("pf::copy<4>(X_frag"));
  EXPECT_EQ(ran.moved("Bias", GpuMemory::Global, kRead), 64);
}

TEST(Fragments, Refusals) {
  EXPECT_THAT(refusal(product({hold("Fragments", "A, C")})), HasSubstr("hold 'B' in that memory too"));
  EXPECT_THAT(refusal(product({hold("Fragments", "A, B, C"), loop("k", 8)})), HasSubstr("multiples of 16"));
  EXPECT_THAT(refusal(product({loop("n", 8), hold("Fragments", "A, B, C", "retain: true")})),
              HasSubstr("'retain: false'"));
  const std::string stated = "distribution: {digits: {K: [32]}, lanes: [K.0], registers: []}";
  EXPECT_THAT(refusal(product({hold("Fragments", "A", stated), hold("Fragments", "B, C")})),
              HasSubstr("in another way"));
  Design shifted = product({hold("Fragments", "A, B, C")}, "All: f16", "M: 4, N: 8, K: 16");
  shifted.einsums = {"C[m, n] = A[X: m + 8, k] * B[k, n]"};
  EXPECT_THAT(refusal(shifted), HasSubstr("multiples of 16"));
  const Spec spec = load_example("matmul_f16");
  EXPECT_THAT([&] { emit(spec, evaluate(spec), Target::OpenCl, "design"); },
              ::testing::ThrowsMessage<InputError>(HasSubstr("use --target cuda")));
}

TEST(Fragments, AnF32ProductRunsOnTheLanes) {
  EXPECT_THAT(Ran(product({hold("Fragments", "A, B, C")}, "All: f32", "M: 9, N: 9, K: 3")).source(),
              ::testing::Not(HasSubstr("pf::mma")));
}

TEST(Rings, DepthMultipliesTheFootprintAndNotTheTraffic) {
  const auto run = [](const char* keys) {
    return Ran(matmul({loop("k", 2), hold("Shared", "B", keys), lanes("m", 1)}));
  };
  const Ran one = run("");
  const Ran three = run("buffers: 3");
  EXPECT_EQ(three.kernel().shared_bytes, 3 * one.kernel().shared_bytes);
  EXPECT_EQ(three.moved("B", GpuMemory::Global, kRead), one.moved("B", GpuMemory::Global, kRead));
  EXPECT_THAT(three.source(), HasSubstr("pf::copy_async<"));
  EXPECT_THAT(run("buffers: 3, delivery: load_store").source(), ::testing::Not(HasSubstr("pf::copy_async<")));
}

TEST(Rings, AnAsynchronousCopyThatCannotBeAlignedEarnsAWarning) {
  Design design =
      matmul({hold("Registers", "C"), loop("k", 2), hold("Shared", "B", "buffers: 2, delivery: async")});
  design.types = "All: f16";
  EXPECT_THAT(Ran(design).program().warnings, ::testing::Contains(HasSubstr("runs of 4 aligned bytes")));
}

TEST(Rings, Refusals) {
  EXPECT_THAT(refusal(matmul({hold("Shared", "A", "buffers: 2")})), HasSubstr("no temporal loop"));
  EXPECT_THAT(refusal(matmul({loop("m", 2), hold("Shared", "C", "buffers: 2")})),
              HasSubstr("the same launch makes it"));
  EXPECT_THAT(refusal(matmul({loop("m", 2), hold("Shared", "B", "buffers: 2, retain: true")})),
              HasSubstr("it is retained"));
  EXPECT_THAT(refusal(matmul({hold("Shared", "A"), loop("m", 2), hold("Shared", "A", "buffers: 2")})),
              HasSubstr("from shared memory"));
}

}  // namespace
}  // namespace polyfuse::testing
