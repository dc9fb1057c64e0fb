#include <gmock/gmock.h>

#include "engines/designs.h"
#include "engines/engines.h"

// Traffic and occupancy of a quantized input, by where it is decoded.

namespace polyfuse::testing {
namespace {

class Quantized : public EngineTest {};
POLYFUSE_ON_EVERY_ENGINE(Quantized);

/// Two rows of X times an 8 x 16 W of 4 bits in 4 x 8 blocks: 16 words and 4 scales, for 256 operations.
std::string quantized_product(const Lines& holders) {
  Lines nodes{storage("Dram", "X, W, Y")};
  nodes.insert(nodes.end(), holders.begin(), holders.end());
  nodes.push_back(compute("Y"));
  return fmt::format(R"({}workload:
  rank_sizes: {{M: 2, K: 8, N: 16}}
  element_types: f32
  quantization: {{W: {{bits: 4, block: {{K: 4, N: 8}} }} }}
  einsums: ["Y[m, n] = X[m, k] * W[k, n]"]
mapping:
  nodes:{}
)",
                     kArchitecture, list(nodes, 2));
}

TEST_P(Quantized, OnReadTheStageKeepsWordsAndScales) {
  const Result result = run(quantized_product({storage("Buffer", "W")}));
  EXPECT_EQ(result.holder("Buffer", "W.words").tile, 16);
  EXPECT_EQ(result.holder("Buffer", "W.scales").tile, 4);
  EXPECT_EQ(result.reads("Y", "Dram", "W.words"), 16);
  EXPECT_EQ(result.writes("Y", "Buffer", "W.scales"), 4);
  EXPECT_EQ(result.reads("Y", "Buffer", "W.words"), 256);
  EXPECT_EQ(result.reads("Y", "Buffer", "W.scales"), 256);
  EXPECT_EQ(result.einsum("Y").traffic.size(), 2 + 2 + 2);
}

TEST_P(Quantized, OnLoadTheStageKeepsValues) {
  const Result result = run(quantized_product({storage("Buffer", "W", "decode: on_load")}));
  EXPECT_EQ(result.holder("Buffer", "W").tile, 128);
  EXPECT_EQ(result.reads("Y", "Dram", "W.words"), 16);
  EXPECT_EQ(result.reads("Y", "Dram", "W.scales"), 4);
  EXPECT_EQ(result.writes("Y", "Buffer", "W"), 128);
  EXPECT_EQ(result.reads("Y", "Buffer", "W"), 256);
  EXPECT_EQ(result.einsum("Y").traffic.size(), 2 + 2 + 1);
}

// Columns 0..5, 6..11 and 12..15 lie in 1, 2 and 1 words of each of the 8 rows, and as many blocks of 2.
TEST_P(Quantized, ATileMovesEveryWordThatItTouches) {
  const Result result = run(quantized_product({temporal("n", 6), storage("Buffer", "W")}));
  EXPECT_EQ(result.holder("Buffer", "W.words").tile, 16);
  EXPECT_EQ(result.reads("Y", "Dram", "W.words"), 4 * 8);
  EXPECT_EQ(result.reads("Y", "Dram", "W.scales"), 4 * 2);
}

TEST_P(Quantized, ARetainingHolderKeepsASharedWord) {
  const Result result = run(quantized_product({temporal("n", 6), storage("Buffer", "W", "retain: true")}));
  EXPECT_EQ(result.reads("Y", "Dram", "W.words"), 16);
}

TEST_P(Quantized, OneMemoryHoldsBothForms) {
  const Result result = run(quantized_product({toll("Link", "W"), storage("Buffer", "W"), temporal("k", 1),
                                               storage("Buffer", "W", "decode: on_load")}));
  EXPECT_EQ(result.reads("Y", "Link", "W.words"), 16);
  EXPECT_EQ(result.writes("Y", "Buffer", "W.words"), 16);
  EXPECT_EQ(result.reads("Y", "Buffer", "W.words"), 16);
  EXPECT_EQ(result.reads("Y", "Buffer", "W.scales"), 8 * 2);
  EXPECT_EQ(result.holder("Buffer", "W").tile, 16);
}

TEST_P(Quantized, InstancesThatShareAWordGetItByMulticast) {
  const Result result =
      run(quantized_product({spatial("n", 2, "Local", "Shared"), storage("Local", "W", "decode: on_load")}));
  EXPECT_EQ(result.reads("Y", "Dram", "W.words"), 16);
  EXPECT_EQ(result.writes("Y", "Local", "W"), 128);
}

}  // namespace
}  // namespace polyfuse::testing
