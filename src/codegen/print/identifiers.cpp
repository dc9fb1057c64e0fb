#include "codegen/print/identifiers.h"

#include <algorithm>
#include <limits>
#include <set>
#include <unordered_map>

#include "codegen/print/safe_names.h"

namespace polyfuse::codegen {
namespace {

/// Names things so that none hides another. Things that are never in scope together may share a name.
class Scopes {
 public:
  /// Things are numbered from 0 as they are added.
  int add(std::string_view text, std::string_view fallback) {
    things_.push_back({.text = text, .fallback = fallback});
    return static_cast<int>(things_.size()) - 1;
  }
  void fix(int thing, const std::string& name) {
    things_[thing].name = name;
    bearers_[name].push_back(thing);
  }

  /// Brings a thing into scope. One thing may be defined in several places.
  void define(int thing) {
    things_[thing].lives.push_back({order_.size()});
    visible_.push_back(thing);
    order_.push_back(thing);
  }
  std::size_t depth() const { return visible_.size(); }
  void leave(std::size_t depth) {
    for (; visible_.size() > depth; visible_.pop_back()) {
      std::vector<Life>& lives = things_[visible_.back()].lives;
      std::ranges::find(lives.rbegin(), lives.rend(), Life::kOpen, &Life::end)->end = order_.size();
    }
  }

  /// By thing. Of two with the same text, the outer one keeps it.
  std::vector<std::string> names() {
    for (int thing = 0; thing < std::ssize(things_); ++thing) order_.push_back(thing);
    // Names that can stay go first, so that 'a-b' does not take the name of 'a_b'.
    for (const bool may_change : {false, true}) {
      for (const int thing : order_) choose(thing, may_change);
    }
    std::vector<std::string> names;
    names.reserve(things_.size());
    for (const Thing& thing : things_) names.push_back(thing.name);
    return names;
  }

 private:
  /// While a thing is in scope, as positions in `order_`.
  struct Life {
    static constexpr std::size_t kOpen = std::numeric_limits<std::size_t>::max();

    std::size_t begin = 0;
    std::size_t end = kOpen;
  };
  struct Thing {
    std::string_view text;
    std::string_view fallback;
    std::string name;
    std::vector<Life> lives;
  };

  static bool meet(const Thing& one, const Thing& other) {
    for (const Life a : one.lives) {
      for (const Life b : other.lives) {
        if (a.begin < b.end && b.begin < a.end) return true;
      }
    }
    return false;
  }

  void choose(int number, bool may_change) {
    const Thing& thing = things_[number];
    if (!thing.name.empty()) return;
    const auto is_taken = [&](const std::string& name) {
      return std::ranges::any_of(bearers_[name], [&](int other) { return meet(thing, things_[other]); });
    };
    std::string name = local_name(thing.text, thing.fallback);
    if (!may_change && (name != thing.text || is_taken(name))) return;
    for (int suffix = 2; is_taken(name); ++suffix) name = local_name(thing.text, thing.fallback, suffix);
    fix(number, name);
  }

  std::vector<Thing> things_;
  std::unordered_map<std::string, std::vector<int>> bearers_;  // By name.
  std::vector<int> visible_;
  std::vector<int> order_;
};

/// Buffers are things from 0 on, and variables from `first_variable` on.
void define_all(const ir::Body& body, int first_variable, Scopes& scopes) {
  const std::size_t outside = scopes.depth();
  for (const ir::Statement& statement : body) {
    if (const auto* let = std::get_if<ir::Let>(&statement.node)) {
      scopes.define(first_variable + let->variable);
    } else if (const auto* declare = std::get_if<ir::Declare>(&statement.node)) {
      scopes.define(declare->buffer);
    } else if (const auto* loop = std::get_if<ir::For>(&statement.node)) {
      scopes.define(first_variable + loop->variable);
      define_all(loop->body, first_variable, scopes);
      scopes.leave(scopes.depth() - 1);
    } else if (const auto* branch = std::get_if<ir::If>(&statement.node)) {
      define_all(branch->then, first_variable, scopes);
      define_all(branch->otherwise, first_variable, scopes);
    }
  }
  scopes.leave(outside);
}

void name_locals(const ir::Kernel& kernel, const std::vector<std::string>& arrays,
                 Identifiers::OfKernel& out) {
  Scopes scopes;
  std::set<int> named_arrays;
  for (const ir::Buffer& buffer : kernel.buffers) {
    const int thing = scopes.add(buffer.name, "tensor");
    if (buffer.array >= 0 && named_arrays.insert(buffer.array).second)
      scopes.fix(thing, arrays[buffer.array]);
    if (buffer.memory != GpuMemory::Registers) scopes.define(thing);
  }
  const int first_variable = static_cast<int>(kernel.buffers.size());
  for (const ir::Variable& variable : kernel.variables) scopes.add(variable.name, "index");
  for (const int step : kernel.steps) scopes.define(first_variable + step);
  define_all(kernel.body, first_variable, scopes);

  const std::vector<std::string> names = scopes.names();
  out.buffers.assign(names.begin(), names.begin() + first_variable);
  out.variables.assign(names.begin() + first_variable, names.end());
}

void define_loops(const std::vector<ir::HostStep>& steps, Scopes& scopes) {
  for (const ir::HostStep& step : steps) {
    if (step.kernel >= 0) continue;
    scopes.define(scopes.add(step.variable, "step"));
    define_loops(step.body, scopes);
    scopes.leave(scopes.depth() - 1);
  }
}

}  // namespace

Identifiers identifiers_of(const ir::Program& program) {
  Identifiers result{.function = global_name(program.name)};

  // The host function's body names the kernels, so its arguments must not hide them.
  Scopes host;
  std::set<std::string> functions = {result.function};
  for (const ir::Kernel& kernel : program.kernels) {
    const std::string text = kernel.name.ends_with("_kernel") ? kernel.name : kernel.name + "_kernel";
    std::string name = global_name(text);
    for (int number = 2; !functions.insert(name).second; ++number) name = global_name(text, number);
    const int thing = host.add("", "");
    host.fix(thing, name);
    host.define(thing);
    result.kernels.push_back({.name = name});
  }
  for (const ir::Array& array : program.arrays) host.define(host.add(array.name, "tensor"));
  define_loops(program.host, host);

  const std::vector<std::string> names = host.names();
  const auto first_array = names.begin() + std::ssize(program.kernels);
  result.arrays.assign(first_array, first_array + std::ssize(program.arrays));
  result.loops.assign(first_array + std::ssize(program.arrays), names.end());
  for (std::size_t kernel = 0; kernel < program.kernels.size(); ++kernel) {
    name_locals(program.kernels[kernel], result.arrays, result.kernels[kernel]);
  }
  return result;
}

}  // namespace polyfuse::codegen
