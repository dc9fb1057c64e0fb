#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "polyfuse/frontend/load.h"

namespace polyfuse::fuzz {

/// Two ways to one result differ, or a promise of the manual is broken.
class Finding : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, std::string_view otherwise, std::string_view detail = "") {
  if (!holds) throw Finding(std::string(otherwise).append(detail));
}

/// The action's result, or nothing if it throws a Refusal.
template <typename Refusal, typename Action>
auto unless(const Action& action) -> std::optional<decltype(action())> {
  try {
    return action();
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

/// Loads a text that may include nothing.
Spec load_alone(const std::string& text);

/// What the spec reads back as from write_yaml(), or nothing if that text would be past a limit.
std::optional<Spec> written_back(const Spec& spec);

}  // namespace polyfuse::fuzz
