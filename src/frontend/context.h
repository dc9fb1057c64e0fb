#pragma once

#include <string>
#include <vector>

#include "frontend/budget.h"
#include "frontend/scope.h"
#include "frontend/yaml.h"
#include "polyfuse/frontend/load.h"
#include "polyfuse/spec/error.h"
#include "polyfuse/spec/workload.h"

namespace polyfuse::frontend {

/// What the readers of all sections share.
struct Context {
  Budget& budget;
  Scope& variables;
  std::vector<std::string>& warnings;
  Omissions& omissions;

  /// Notes which of these keys the map has, since the Spec has no place for them.
  void omit(const Node& map, std::initializer_list<std::string_view> keys) const {
    for (const std::string_view key : keys) {
      if (map.find(key) == nullptr) continue;
      if (omissions.keys.empty()) omissions.first = map.entries[map.position(key)].key->location;
      omissions.keys.emplace(key);
    }
  }
};

/// Runs `action`, and adds the einsum to an error's message.
template <typename Action>
void for_einsum(const Einsum& einsum, const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    throw InputError({}, error.what() + ("\n  for einsum " + einsum.name + " at " + einsum.location.str()));
  } catch (const ExpressionError& error) {
    throw InputError(einsum.location, "in einsum " + einsum.name + ": " + error.what());
  }
}

/// The names of a list of tensors, einsums, components or dimensions.
template <typename Named>
std::vector<std::string> names_of(const std::vector<Named>& all) {
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const Named& one : all) names.push_back(one.name);
  return names;
}

}  // namespace polyfuse::frontend
