#include "simulate/holdings.h"

#include <tuple>

namespace polyfuse::simulator {

Holdings::Holdings(const Execution& execution, const Holder& holder)
    : holder_(holder), trace_(execution.trace) {
  Places instances(trace_, execution.tree.dimensions_of(holder.component));
  for (const int leaf : holder.users) {
    const std::vector<Step>& steps = trace_.steps[leaf];
    const int operand = execution.tree.leaves[leaf].operand_of(holder.tensor);
    for (const std::vector<Id>& elements : execution.spaces.by_leaf[leaf].elements[operand]) {
      for (Id step = 0; step < steps.size(); ++step) {
        touches_.push_back({.instance = instances.of(steps[step].lane),
                            .element = elements[steps[step].operation],
                            .time = trace_.time(leaf, steps[step], holder.depth),
                            .leaf = leaf,
                            .step = step});
      }
    }
  }
  number_visits();
  std::ranges::sort(touches_, [](const Touch& a, const Touch& b) {
    return std::tie(a.instance, a.element, a.visit, a.leaf, a.step) <
           std::tie(b.instance, b.element, b.visit, b.leaf, b.step);
  });
}

void Holdings::number_visits() {
  std::ranges::sort(touches_, [](const Touch& a, const Touch& b) {
    return std::tie(a.instance, a.time) < std::tie(b.instance, b.time);
  });
  const Touch* previous = nullptr;
  for (Touch& touch : touches_) {
    const bool same_instance = previous != nullptr && previous->instance == touch.instance;
    if (!same_instance || previous->time != touch.time) {
      if (same_instance) last_visits_.back() = false;
      last_visits_.push_back(true);
    }
    touch.visit = visits() - 1;
    previous = &touch;
  }
}

}  // namespace polyfuse::simulator
