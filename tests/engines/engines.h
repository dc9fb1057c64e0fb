#pragma once

#include <gtest/gtest.h>

#include <array>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "polyfuse/analysis/counts.h"
#include "polyfuse/spec/spec.h"

namespace polyfuse::testing {

enum class Engine { Factored, Isl, Simulate };

inline constexpr std::array kEngines = {Engine::Factored, Engine::Isl, Engine::Simulate};

std::string engine_name(Engine engine);
std::ostream& operator<<(std::ostream& out, Engine engine);

Spec load_design(const std::string& text);

/// Throws InputError if the mapping is refused.
Counts run_engine(Engine engine, const Spec& spec);

/// The counts of one design, looked up by name.
class Result {
 public:
  Result(Engine engine, const std::string& text)
      : spec_(load_design(text)), counts_(run_engine(engine, spec_)) {}

  const EinsumCounts& einsum(std::string_view name) const;
  /// The first such holder in tree order.
  const HolderCounts& holder(std::string_view component, std::string_view tensor) const;
  const Traffic& traffic(std::string_view einsum, std::string_view component, std::string_view tensor) const;
  const FanoutUse& fanout(std::string_view einsum, std::string_view dimension) const;
  std::vector<std::string> padded_tensors() const;
  const std::vector<PipelineCounts>& pipelines() const { return counts_.pipelines; }

  Count reads(std::string_view einsum, std::string_view component, std::string_view tensor) const {
    return traffic(einsum, component, tensor).total[kRead];
  }
  Count writes(std::string_view einsum, std::string_view component, std::string_view tensor) const {
    return traffic(einsum, component, tensor).total[kWrite];
  }

 private:
  bool names(int component, int tensor, std::string_view component_name, std::string_view tensor_name) const;

  Spec spec_;
  Counts counts_;
};

inline std::pair<int, int> lifetime(const HolderCounts& holder) {
  return {holder.first_live, holder.last_live};
}

/// A test that runs once on each engine.
class EngineTest : public ::testing::TestWithParam<Engine> {
 protected:
  static Result run(const std::string& text) { return {GetParam(), text}; }
};

}  // namespace polyfuse::testing

#define POLYFUSE_ON_EVERY_ENGINE(Suite)                                                      \
  INSTANTIATE_TEST_SUITE_P(Engines, Suite, ::testing::ValuesIn(polyfuse::testing::kEngines), \
                           ::testing::PrintToStringParamName())
