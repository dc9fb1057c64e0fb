#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <optional>

#include "engines/designs.h"
#include "engines/differences.h"
#include "engines/engines.h"
#include "engines/features.h"
#include "engines/random_design.h"

// Random designs give the same counts on all three engines, or all three refuse them.
// For a longer run: RC_PARAMS="seed=7 max_success=5000" engines_test --gtest_filter='Agreement.*'
// POLYFUSE_FAILED_DESIGN names a file that receives the simplest failing design.

namespace polyfuse::testing {
namespace {

constexpr const char* kDefaultParameters = "seed=1 max_success=150";

struct Outcome {
  std::optional<Counts> counts;
  std::string error;
  bool is_fault = false;  ///< The error is no refusal.
};

Outcome outcome_of(Engine engine, const Spec& spec) {
  try {
    return {run_engine(engine, spec)};
  } catch (const InputError& error) {
    return {std::nullopt, error.what()};
  } catch (const std::exception& error) {
    return {std::nullopt, error.what(), true};
  }
}

/// Empty if the analytic engines agree with the simulator.
std::string disagreement(const Spec& spec, const Outcome& simulated) {
  if (simulated.is_fault) return fmt::format("the simulator fails: {}\n", simulated.error);
  std::string text;
  for (const Engine engine : {Engine::Factored, Engine::Isl}) {
    const Outcome analyzed = outcome_of(engine, spec);
    const std::string name = engine_name(engine);
    if (analyzed.is_fault) {
      text += fmt::format("{} fails: {}\n", name, analyzed.error);
    } else if (analyzed.counts && simulated.counts) {
      if (*analyzed.counts == *simulated.counts) continue;
      text += fmt::format("{} differs from the simulator:\n{}", name,
                          differences(spec, *analyzed.counts, *simulated.counts));
    } else if (analyzed.counts) {
      text += fmt::format("{} accepts what the simulator refuses: {}\n", name, simulated.error);
    } else if (simulated.counts) {
      text += fmt::format("{} refuses what the simulator accepts: {}\n", name, analyzed.error);
    }
  }
  return text;
}

/// RapidCheck would print a plain string with its line breaks escaped.
struct Design {
  std::string text;
};

std::ostream& operator<<(std::ostream& out, const Design& design) {
  return out << design.text;
}

rc::Gen<Design> designs() {
  const auto seeds =
      rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>()));
  const auto texts = rc::gen::shrink(rc::gen::map(seeds, random_design), [](const std::string& text) {
    return rc::seq::fromContainer(simpler_designs(text));
  });
  return rc::gen::construct<Design>(texts);
}

TEST(Agreement, RandomDesignsGiveEqualCounts) {
  // RapidCheck lets the last value of a key win, so the user's parameters override ours.
  const char* given = std::getenv("RC_PARAMS");
  setenv("RC_PARAMS", fmt::format("{} {}", kDefaultParameters, given == nullptr ? "" : given).c_str(), 1);

  int tried = 0;
  int accepted = 0;
  std::map<std::string, int> accepted_with;  // By feature.
  const bool agree = rc::check([&] {
    const std::string text = (*designs()).text;
    const Spec spec = load_design(text);
    const Outcome simulated = outcome_of(Engine::Simulate, spec);
    ++tried;
    if (simulated.counts) {
      ++accepted;
      for (const auto& [feature, occurs] : features_of(spec, *simulated.counts))
        accepted_with[feature] += occurs ? 1 : 0;
    }
    const std::string problem = disagreement(spec, simulated);
    if (problem.empty()) return;
    if (const char* path = std::getenv("POLYFUSE_FAILED_DESIGN")) std::ofstream(path) << text;
    RC_FAIL(problem);
  });
  ASSERT_TRUE(agree);
  std::cout << accepted << " of " << tried << " designs were accepted\n";
  EXPECT_GE(accepted * 100, tried * 60) << "agreeing on refusals says little about the counts";
  for (const auto& [feature, count] : accepted_with) {
    std::cout << "  " << count << " with " << feature << '\n';
    EXPECT_GT(count, 0) << "no accepted design has: " << feature;
  }
}

}  // namespace
}  // namespace polyfuse::testing
