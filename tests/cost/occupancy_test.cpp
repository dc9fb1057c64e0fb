#include <gmock/gmock.h>

#include "cost/design.h"

namespace polyfuse::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::StartsWith;

MemoryUse buffer(const Design& design) {
  return design.priced().memories[1];
}

TEST(Occupancy, PeakIsTheLargestSumOfLiveAllocations) {
  Design design(3);
  design.hold(kX, 10, {0, 2});
  design.hold(kY, 15, {0});
  design.hold(kY, 30, {1});
  design.hold(kY, 20, {2});
  const MemoryUse use = buffer(design);
  EXPECT_EQ(use.peak_bits, (10 + 30) * 8);
  EXPECT_EQ(use.usage, 0.32);
  EXPECT_EQ(use.fullest_einsum, 1);
  EXPECT_THAT(use.shares, ElementsAre(FieldsAre(2, 240), FieldsAre(0, 80)));
}

TEST(Occupancy, LifetimesFollowTheTreeAndNotTheWorkload) {
  Design design(2);
  std::swap(design.counts.einsums[0], design.counts.einsums[1]);
  design.model(kBuffer, 1).operands[kX].bits_per_value = 2;
  design.hold(kX, 10, {1, 0});
  design.counts.holders[0].first_live = 0;
  design.counts.holders[0].last_live = 1;
  design.hold(kY, 10, {1}).first_live = 0;
  design.counts.holders[1].last_live = 0;
  EXPECT_EQ(buffer(design).peak_bits, 10 * 2 + 10 * 8);
  EXPECT_EQ(buffer(design).fullest_einsum, 1);
}

TEST(Occupancy, AllocationIsWhatIsLiveTimesBuffers) {
  Design design;
  HolderCounts& holder = design.hold(kX, 100, {0});
  holder.live = 3;
  holder.buffers = 2;
  EXPECT_EQ(design.priced().holders[0].allocation, 6);
  EXPECT_EQ(buffer(design).peak_bits, 48);
}

TEST(Occupancy, OnlyPersistentTensorsAreHeldForEveryRepeat) {
  Design design(2);
  design.workload.einsums[0].instances = 3;
  design.workload.einsums[1].instances = 5;
  design.hold(kX, 2, {0, 1}).persistent = true;
  design.hold(kY, 7, {0, 1});
  EXPECT_EQ(buffer(design).peak_bits, (5 * 2 + 7) * 8);
}

TEST(Occupancy, AWidthThatVariesIsWidestBetweenEinsums) {
  for (const auto& [einsum, width] : {std::pair{0, 4}, {1, 16}, {2, 16}}) {
    Design design(3);
    design.model(kBuffer, 0).operands[kX].bits_per_value = 4;
    design.model(kBuffer, 2).operands[kX].bits_per_value = 16;
    design.hold(kX, 1, {0, 2});
    design.hold(kY, 100, {einsum});
    EXPECT_EQ(buffer(design).peak_bits, 800 + width);
    EXPECT_THAT(buffer(design).shares, ElementsAre(FieldsAre(1, 800), FieldsAre(0, width)));
  }
}

TEST(Occupancy, UsageIsTheWorstRatioWhenTheSizeVaries) {
  Design design(2);
  design.model(kBuffer, 1).size_bits = 40;
  design.hold(kX, 100, {0});
  design.hold(kX, 10, {1});
  EXPECT_EQ(buffer(design).peak_bits, 800);
  EXPECT_EQ(buffer(design).usage, 2);
  EXPECT_FALSE(design.priced().fits);
}

TEST(Occupancy, AFullMemoryFitsAndOneValueMoreDoesNot) {
  Design design;
  design.hold(kX, 125, {0});
  EXPECT_TRUE(design.priced().fits);
  design.hold(kY, 1, {0});
  EXPECT_FALSE(design.priced().fits);
}

TEST(Occupancy, InfiniteAndEmptyMemoriesHaveNoUsage) {
  Design design;
  design.model(kBuffer).size_bits = 0;
  design.hold(kX, 5, {0}).component = kDram;
  const Evaluation evaluation = design.priced();
  EXPECT_EQ(evaluation.memories[0].peak_bits, 40);
  EXPECT_EQ(evaluation.memories[0].usage, 0);
  EXPECT_EQ(evaluation.memories[1].usage, 0);
  EXPECT_TRUE(evaluation.fits);
}

TEST(Fanout, ReportsTheEinsumThatUsesTheGreatestPart) {
  Design design(2);
  design.counts.einsums[0].fanouts[0].reach = 4;
  EXPECT_TRUE(design.priced().fits);
  design.counts.einsums[1].fanouts[0].reach = 3;
  design.architecture.models[1].dimensions[0].fanout = 2;
  const Evaluation evaluation = design.priced();
  EXPECT_FALSE(evaluation.fits);
  EXPECT_EQ(evaluation.dimensions[0].einsum, 1);
  EXPECT_EQ(evaluation.dimensions[0].used, 3);
  EXPECT_EQ(evaluation.dimensions[0].fanout, 2);
}

TEST(Reuse, IsUnknownWhereNothingMoved) {
  Design design;
  design.hold(kX, 1, {0}).served = 7;
  HolderCounts& moving = design.hold(kY, 1, {0});
  moving.fills = 4;
  moving.drains = 8;
  moving.served = 60;
  moving.parent_moved = 3;
  const Evaluation evaluation = design.priced();
  EXPECT_EQ(evaluation.holders[0].temporal_reuse, std::nullopt);
  EXPECT_EQ(evaluation.holders[0].spatial_reuse, std::nullopt);
  EXPECT_EQ(evaluation.holders[1].temporal_reuse, 5);
  EXPECT_EQ(evaluation.holders[1].spatial_reuse, 4);
}

TEST(Warnings, CoverTheSpecPaddingAndUnusedHolders) {
  Design design;
  design.warnings = {"design.yaml:5: from the front end"};
  design.counts.padded_tensors = {kY};
  design.hold(kX, 0, {});
  EXPECT_THAT(design.priced().warnings,
              ElementsAre(design.warnings[0], StartsWith("design.yaml:2: a consumer reads elements of 'Y'"),
                          StartsWith("design.yaml:20: no einsum beneath this node uses 'X'")));
}

TEST(Warnings, CoverAnInputWhoseTilesComeFromNowhere) {
  Design design;
  const Storage in_buffer{.component = kBuffer, .tensor = kX, .location = line(31)};
  design.mapping = Mapping{.root = {.nodes = {Loop{{"i"}}, in_buffer}}};
  EXPECT_THAT(design.priced().warnings,
              ElementsAre(StartsWith("design.yaml:31: the input 'X' has its home below a loop")));
  design.mapping = Mapping{.root = {.nodes = {Loop{{"i"}}, Storage{kDram, kX}, in_buffer}}};
  EXPECT_THAT(design.priced().warnings, ElementsAre());
}

TEST(Warnings, CoverATollThatACopyPassesBy) {
  Design design;
  design.workload.einsums[0].is_copy = true;
  design.architecture.components[kBuffer].kind = ComponentKind::Toll;
  const Storage toll{.component = kBuffer, .tensor = kX, .location = line(31)};
  design.mapping = Mapping{.root = {.nodes = {Storage{kDram, kX}, toll}, .compute = Compute{0, kMac}}};
  EXPECT_THAT(design.priced().warnings,
              ElementsAre(StartsWith("design.yaml:31: the copy 'E0' moves data straight")));
}

}  // namespace
}  // namespace polyfuse::testing
