#include <gmock/gmock.h>

#include <functional>

#include "constraints/machine.h"
#include "polyfuse/frontend/write.h"
#include "polyfuse/spec/constraints.h"

namespace polyfuse::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

constexpr int kBuffer = 1;
constexpr int kRegister = 4;
constexpr MemberSet kA = 1, kB = 2, kC = 4, kEvery = 7;

const MapperConstraints& rules_of(const Spec& spec, int einsum = 0) {
  return constraints_of(spec.architecture.value().models.at(einsum));
}

std::vector<MemberSet> holding(MemberSet dram, MemberSet buffer = 0) {
  return {dram, buffer, 0, 0, 0, 0, 0};
}

Spec rewritten(const Spec& spec) {
  return load_sources({{"written.yaml", write_yaml(spec).text}});
}

TEST(ReadConstraints, SetsFollowWhatMemoriesHoldAndAreWrittenBack) {
  using Meaning = std::function<MemberSet(MemberSet, MemberSet)>;
  const auto size = [](MemberSet set) { return std::popcount(set); };
  const std::vector<std::pair<std::string, Meaning>> cases = {
      {"weight | Outputs", [](auto, auto) { return kB | kC; }},
      {"[A, Dram]", [](auto d, auto) { return kA | d; }},
      {"{A, C}", [](auto, auto) { return kA | kC; }},
      {"'{A, Buffer}'", [](auto, auto b) { return kA | b; }},
      {"[]", [](auto, auto) { return 0; }},
      {"~Dram", [](auto d, auto) { return kEvery & ~d; }},
      {"~Dram.tensors - Buffer()", [](auto d, auto b) { return kEvery & ~d & ~b; }},
      {"Inputs & Above", [](auto d, auto b) { return (kA | kB) & (d | b); }},
      {"Dram ^ Buffer.tensors()", [](auto d, auto b) { return d ^ b; }},
      {"Dram if Buffer.size > 10 else Buffer", [](auto d, auto) { return d; }},
      {"A if Buffer else Nothing", [](auto, auto b) { return b != 0 ? kA : 0; }},
      {"A if B in Dram and not Buffer else C",
       [](auto d, auto b) { return (d & kB) != 0 && b == 0 ? kA : kC; }},
      {"A if B not in Dram or Dram == Buffer else C",
       [](auto d, auto b) { return (d & kB) == 0 || d == b ? kA : kC; }},
      {"A if Dram != All else C", [](auto d, auto) { return d != kEvery ? kA : kC; }},
      {"A if len(Dram) < len(Buffer) else B", [&](auto d, auto b) { return size(d) < size(b) ? kA : kB; }},
      {"A if len(Dram) <= 1 else B", [&](auto d, auto) { return size(d) <= 1 ? kA : kB; }},
      {"A if len(Dram) > 1 else B", [&](auto d, auto) { return size(d) > 1 ? kA : kB; }},
      {"A if len(Dram) >= 2 else B", [&](auto d, auto) { return size(d) >= 2 ? kA : kB; }},
      {"A if len(Dram) != 2 else B", [&](auto d, auto) { return size(d) != 2 ? kA : kB; }},
  };
  for (const auto& [expression, meaning] : cases) {
    const Spec spec = load_machine({.reg = "tensors: {keep: " + expression + "}"});
    for (const Spec& read : {spec, rewritten(spec)}) {
      ASSERT_THAT(read.warnings, IsEmpty());
      for (MemberSet both = 0; both < 64; ++both) {
        ASSERT_EQ(rules_of(read).component(kRegister).required(holding(both / 8, both % 8)),
                  meaning(both / 8, both % 8))
            << expression << " at " << both;
      }
    }
  }
}

TEST(ReadConstraints, VariablesOfWhatAMemoryHolds) {
  const Spec spec = load_machine(
      {.fanout =
           "loop_bounds: [{expression: ~Buffer.rank_variables, operator: product<=, value: fanout / 2}]"});
  for (const Spec& read : {spec, rewritten(spec)}) {
    const VariableBound& bound = rules_of(read).dimension(0).loop_bounds.at(0);
    EXPECT_EQ(bound.variables.at(holding(0, kA)), 4U);  // n
    EXPECT_EQ(bound.variables.at(holding(0, kA | kB)), 0U);
    EXPECT_TRUE(bound.holds(std::vector<Index>{1, 2, 2}, holding(0, 0)));
    EXPECT_FALSE(bound.holds(std::vector<Index>{2, 2, 2}, holding(0, 0)));
  }
}

TEST(ReadConstraints, MayKeepIsEverythingUnlessKeepIsGiven) {
  const auto allowed = [](const std::string& tensors) {
    const Spec spec = load_machine({.buffer = "tensors: {" + tensors + "}"});
    const MemberSet found = rules_of(spec).component(kBuffer).allowed(holding(0)) & kEvery;
    EXPECT_EQ(rules_of(rewritten(spec)).component(kBuffer).allowed(holding(0)) & kEvery, found) << tensors;
    return found;
  };
  EXPECT_EQ(allowed(""), kEvery);
  EXPECT_EQ(allowed("back: A"), kEvery);
  EXPECT_EQ(allowed("keep: Nothing"), 0U);
  EXPECT_EQ(allowed("keep: A"), kA);
  EXPECT_EQ(allowed("keep: A, may_keep: ~keep - C"), kA | kB);
  EXPECT_EQ(allowed("may_keep: B, back: C"), kB | kC);
}

TEST(ReadConstraints, TheHierarchyIsInOrderOnceAnythingHasTensors) {
  const auto forced = [](const Machine& machine) {
    const Spec spec = load_machine(machine);
    const bool found = rules_of(spec).component(kBuffer).force_memory_hierarchy_order;
    EXPECT_EQ(rules_of(rewritten(spec)).component(kBuffer).force_memory_hierarchy_order, found)
        << machine.text();
    return found;
  };
  EXPECT_FALSE(forced({}));
  EXPECT_TRUE(forced({.dram = "tensors: {}"}));
  EXPECT_TRUE(forced({.dram = "tensors: {keep: All}"}));
  EXPECT_FALSE(forced({.buffer = "tensors: {force_memory_hierarchy_order: False}"}));
}

TEST(ReadConstraints, EachEinsumHasItsOwnAndEqualOnesAreShared) {
  const Spec own = load_machine(
      {.buffer = "tensors: {keep: Intermediates}, enabled: !PerEinsum {T: false, default: null}"},
      kTwoStencils);
  for (const Spec& read : {own, rewritten(own)}) {
    EXPECT_EQ(rules_of(read, 0).component(kBuffer).keep.set.constant, 4U);
    EXPECT_EQ(rules_of(read, 0).component(kBuffer).allowed(holding(0)), 0U);
    EXPECT_EQ(rules_of(read, 1).component(kBuffer).required(holding(0)), 1U);
  }
  const Spec same = load_machine({.buffer = "tensors: {keep: ~Dram}"}, kTwoStencils);
  EXPECT_EQ(&rules_of(same, 0), &rules_of(same, 1));
}

TEST(ReadConstraints, WhatCannotBeUnderstoodIsOneWarningAndAsksForNothing) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"tensors: {keep: Inptus}", "did you mean 'Inputs'?"},
      {"tensors: {keep: I |}", "in 'keep'"},
      {"tensors: {keep: p | q}", "expected tensors, but found rank variables"},
      {"tensors: {keep: {I: 1}}", "found a map"},
      {"tensors: {back: zork, keep: Nothing}", "'zork' is not defined"},
      {"tensors: {keep: ~Register}", "only a memory outside Buffer"},
      {"tensors: {keep: 'max(Dram, All)'}", "what a memory holds can be used only"},
      {"tensors: {keep: All if len(Dram) + 1 else I}", "what a memory holds can be used only"},
      {"tensors: {keep: All}, enabled: maybe", "'maybe' is not defined"},
      {"tensors: {tile_shape: [{expression: p, operator: =, value: 1}]}", "unknown operator '='"},
      {"tensors: {tile_shape: [{expression: p, operator: ==}]}", "needs 'value'"},
      {"tensors: {tile_shape: [{expression: All, operator: ==, value: 1}]}", "expected rank variables"},
      {"tensors: {tensor_order_options: [I, U]}", "list"},
      {"tensors: {force_memory_hierarchy_order: no}", "write true or false"},
      {"spatial: [{name: Y, fanout: 2, min_usage: -1}]", "at least 0"},
  };
  for (const auto& [fields, words] : cases) {
    SCOPED_TRACE(fields);
    const Spec spec = load_machine({.buffer = fields}, kTwoStencils);
    EXPECT_THAT(spec.warnings, ElementsAre(AllOf(StartsWith("arch.yaml:4: "), HasSubstr(words),
                                                 HasSubstr("of Buffer is not checked"))));
    for (const int einsum : {0, 1}) {
      const MapperConstraints& rules = rules_of(spec, einsum);
      EXPECT_THAT(rules.unreadable, ElementsAre(AllOf(StartsWith("arch.yaml:4: "), HasSubstr(words))));
      EXPECT_EQ(rules.component(kBuffer).required(holding(0)), 0U);
      EXPECT_EQ(rules.component(kBuffer).allowed(holding(0)) & kEvery, kEvery);
    }
    EXPECT_THAT(rewritten(spec).warnings, IsEmpty());
  }
}

TEST(ReadConstraints, TooMuchWorkIsAWarningToo) {
  const Spec spec =
      load_machine({.mac = "enabled: 'sum(1 for a in range(9999) for b in range(9999) if a < 0)'"});
  EXPECT_THAT(spec.warnings, ElementsAre(HasSubstr("more than the limit")));
}

TEST(WriteConstraints, BuiltInSetsKeepThemFreeOfPerEinsum) {
  const std::string text =
      write_yaml(load_machine({.dram = "tensors: {keep: ~Intermediates, may_keep: All}",
                               .buffer = "tensors: {keep: ~Dram.tensors, may_keep: All}"},
                              kTwoStencils))
          .text;
  EXPECT_THAT(text, HasSubstr(R"(tensors: {keep: "~Intermediates", may_keep: All})"));
  EXPECT_THAT(text, HasSubstr(R"(tensors: {keep: "~Dram", may_keep: All})"));
}

TEST(WriteConstraints, NamesThatAnExpressionCannotSpell) {
  const Spec spec = load_sources({{"d.yaml", R"yaml(
workload: {rank_sizes: {M: 2}, bits_per_value: 8, einsums: ['Above[m] = Inner[m] * None[m] * All[m]']}
arch:
  nodes:
  - !Memory {name: main memory, size: inf, component_class: Dummy}
  - !Memory {name: Inner, size: inf, component_class: Dummy,
             tensors: {keep: "named('Above', 'Inner') - Above", back: "named('None', 'All')"}}
  - !Compute {name: Mac, component_class: Dummy})yaml"}});
  const Spec again = rewritten(spec);
  EXPECT_THAT(again.warnings, IsEmpty());
  EXPECT_EQ(rules_of(again).component(1).keep.at(holding(1)), 8U);
  EXPECT_EQ(rules_of(again).component(1).back.at(holding(0)), 6U);
}

}  // namespace
}  // namespace polyfuse::test
