#include <fmt/format.h>
#include <gmock/gmock.h>

#include <map>

#include "codegen/costs/costs.h"
#include "polyfuse/driver/driver.h"
#include "polyfuse/frontend/load.h"
#include "polyfuse/report/emission.h"
#include "polyfuse/report/verification.h"
#include "polyfuse/verify/verify.h"

namespace polyfuse {
namespace {

using ::testing::HasSubstr;

Spec example(const std::string& name, const std::vector<Setting>& settings = {}) {
  return load_files({fmt::format("{}/{}.yaml", POLYFUSE_GPU_CONFIGS, name)}, settings);
}

Emission emitted(const Spec& spec) {
  return emit(spec, evaluate(spec), Target::Cuda, "design");
}

Emission at_real_size(const std::string& name) {
  const std::map<std::string, std::vector<Setting>> sizes = {
      {"attention", {{"HEADS", "16"}, {"TOKENS", "4096"}, {"WIDTH", "128"}}},
      {"fused_conv", {{"P", "2048"}, {"Q", "2048"}}},
      {"fused_mlp", {{"M", "16384"}, {"D", "128"}, {"H", "4096"}, {"E", "128"}}},
      {"matmul", {{"M", "4096"}, {"N", "4096"}, {"K", "4096"}}},
      {"qkv", {{"M", "8192"}, {"D", "4096"}, {"E", "4096"}}}};
  return emitted(example(name, sizes.at(name.substr(0, std::min(name.find("_f16"), name.find("_w4a16"))))));
}

/// Replaces every `from` in the kernels' text.
Verification verify_edited(const std::string& name, const std::string& from, const std::string& to) {
  static Verifier verifier({.on_device = false});
  const Spec spec = example(name);
  Emission emission = emitted(spec);
  std::string& text = emission.files[0].text;
  EXPECT_THAT(text, HasSubstr(from));
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return verifier.verify(spec, emission);
}

TEST(RealSizes, TheF16ExamplesHaveNoConflictAndNoExcessSector) {
  for (const char* name : {"matmul_f16", "matmul_w4a16", "fused_mlp_f16", "attention_f16"}) {
    const Emission emission = at_real_size(name);
    const ir::Kernel& kernel = emission.program->kernels.at(0);
    EXPECT_THAT(emission_text(emission, "."),
                HasSubstr("  No bank conflict\n  No more sectors touched than needed\n"))
        << name;
    // Then the sectors hold exactly the bytes that the analysis counts.
    Count touched;
    Count payload;
    for (const ir::Sectors& access : kernel.costs->sectors) touched += access.touched;
    for (const ir::Bytes& bytes : kernel.traffic) {
      if (bytes.memory == GpuMemory::Global) payload += bytes.payload[kRead] + bytes.payload[kWrite];
    }
    EXPECT_EQ(touched * 32, payload) << name;
  }
}

TEST(RealSizes, AllFiguresOfTheOtherExamplesAreComputed) {
  for (const char* name : {"matmul", "fused_mlp", "fused_conv", "qkv", "attention"}) {
    EXPECT_THAT(emission_text(at_real_size(name), "."),
                ::testing::AllOf(HasSubstr("Costs of"), ::testing::Not(HasSubstr("not computed"))));
  }
}

TEST(RealSizes, TheSummaryNamesWhatCostsMore) {
  // Each of 256 x 256 blocks reads 12 rows of 48 bytes, which start at a multiple of 16 and so touch 2
  // sectors.
  EXPECT_THAT(emission_text(at_real_size("fused_conv"), "."),
              HasSubstr("In read 1: touches 1,572,864 sectors"));
}

TEST(EditedText, WithoutItsSwizzleIsRightButHasConflicts) {
  const Verification verification = verify_edited("matmul_f16", " ^", " + 0 *");
  EXPECT_TRUE(verification.results_match && verification.traffic_match) << verification_text(verification);
  EXPECT_FALSE(verification.passed());
  EXPECT_THAT(verification_text(verification), ::testing::ContainsRegex("B_shared +none +8-way +DIFFERS"));
  EXPECT_THAT(verification_json(verification), HasSubstr("\"costs_match\": false"));
}

TEST(EditedText, WithLanesDealtAcrossWarpsIsRightButTouchesMoreSectors) {
  const Verification verification =
      verify_edited("matmul", "= threadIdx.x;", "= threadIdx.x % 32 * 8 + threadIdx.x / 32;");
  EXPECT_TRUE(verification.results_match && verification.traffic_match) << verification_text(verification);
  EXPECT_EQ(verification.costs_match, false);
  const SectorCheck& first = verification.judges.at(0).sectors.at(0);
  EXPECT_GT(first.measured.touched, first.predicted.touched);
}

}  // namespace
}  // namespace polyfuse
