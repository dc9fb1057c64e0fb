#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "frontend/context.h"
#include "frontend/yaml.h"
#include "polyfuse/spec/architecture.h"

namespace polyfuse::frontend {

/// The part of an architecture that is the same for all einsums, and the nodes that hold the rest.
struct Blueprint {
  struct Action {
    std::string_view name;
    const Node* node;  ///< An empty map for a standard action that the file leaves out.
    int position;      ///< kRead, kWrite or kCompute; -1 for one that is never called.
  };
  struct Part {
    const Node* node;
    std::vector<Action> actions;
    bool needs_model = false;  ///< Its missing costs are unknown, and not zero.
  };

  const Node* section = nullptr;
  Architecture architecture;            ///< With no models yet.
  std::vector<Part> components;         ///< Parallel to Architecture::components.
  std::vector<const Node*> dimensions;  ///< Parallel to Architecture::dimensions.
};

/// Reads the top-level key `arch`, and checks every key in it. Throws InputError.
Blueprint read_architecture(const Node& section, const Context& context);

/// Their names, by position: kRead, kWrite or kCompute.
std::vector<std::string_view> standard_actions(ComponentKind kind);

/// Such as "!Memory".
std::string_view tag_of(ComponentKind kind);

}  // namespace polyfuse::frontend
