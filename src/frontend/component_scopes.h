#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "frontend/architecture_reader.h"
#include "frontend/fields.h"

// The names that the expressions of a component see.

namespace polyfuse::frontend {

/// Whether the field is a factor that is 1 unless it is given, such as `energy_scale`.
bool is_scale(std::string_view name);

/// A component or an action. Its fields and its extra attributes see each other.
class NodeScope : public Fields {
 public:
  NodeScope(const Node& node, Scope* outer, Budget& budget)
      : Fields(node, outer, budget),
        extras_(map_at(node, "extra_attributes_for_component_model"), this, budget, Style::FreeForm) {}

  std::optional<Value> own(std::string_view name) override;
  void list_own(std::vector<std::string>& names) const override;
  std::optional<Value> call_own(std::string_view name, const Arguments& arguments) override;

  double scale(std::string_view key) { return number(key, Bound::NonNegative).value_or(1); }
  double throughput_scale();

 private:
  Fields extras_;
};

/// An action with its costs worked out, which is also how `total_latency` sees it.
struct ActionScope : Scope {
  ActionScope(const Blueprint::Action& of, NodeScope& owner, Budget& budget)
      : source(of), component(owner), fields(*of.node, &owner, budget) {}

  std::optional<Value> own(std::string_view name) override;
  void list_own(std::vector<std::string>& names) const override;

  const Blueprint::Action& source;
  NodeScope& component;
  NodeScope fields;
  std::optional<double> energy;
  std::optional<double> throughput;
  bool unknown_cost_was_read = false;
};
using ActionScopes = std::vector<std::unique_ptr<ActionScope>>;

/// What `total_latency` sees beyond its component's fields.
class LatencyScope : public Scope {
 public:
  LatencyScope(const ActionScopes& actions, NodeScope& component, bool is_gpu)
      : Scope(&component), actions_(actions), is_gpu_(is_gpu) {}

  std::optional<Value> own(std::string_view name) override;
  void list_own(std::vector<std::string>& names) const override;

  bool latency_was_read() const { return latency_was_read_; }

 private:
  /// `read_actions`, `read_latency` and their like, and `action2latency`, which maps the latter to their
  /// values.
  std::optional<Value> of_earlier_dialect(std::string_view name);

  Value latency_of(ActionScope& action);

  const ActionScopes& actions_;
  bool is_gpu_;
  bool latency_was_read_ = false;
};

}  // namespace polyfuse::frontend
