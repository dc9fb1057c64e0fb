#pragma once

#include <set>
#include <string>
#include <vector>

#include "frontend/fields.h"
#include "polyfuse/frontend/load.h"

namespace polyfuse::frontend {

/// The values given with `--set`. As a scope it holds the template variables.
class Settings : public Bindings {
 public:
  /// The last of several settings of one name counts. Throws InputError.
  Settings(const std::vector<Setting>& settings, Forest& forest, Budget& budget);

  std::optional<Value> own(std::string_view name) override;

  /// The outermost scope of the expressions in fields.
  Scope& for_fields() { return fields_; }
  /// A map of variables with the values that are set in place of its own.
  const Node& overriding(const Node& variables);
  void warn_of_unused(std::vector<std::string>& warnings) const;

 private:
  Forest& forest_;
  Fields fields_;
  std::set<std::string, std::less<>> used_;
};

}  // namespace polyfuse::frontend
