#pragma once

#include <cmath>

#include "polyfuse/cost/evaluation.h"

namespace polyfuse::testing {

enum { kDram, kBuffer, kArray, kMac };
enum { kX, kY };

inline Location line(int number) {
  return {std::make_shared<const std::string>("design.yaml"), number};
}

/// (reads + writes) / throughput
inline Formula calls_over(double throughput) {
  using enum Formula::Operation;
  const Formula calls{
      .operation = Add,
      .operands = {{.operation = Calls, .action = kRead}, {.operation = Calls, .action = kWrite}}};
  return {.operation = Divide, .operands = {calls, {.constant = throughput}}};
}

/// A spec and its counts, written directly so that no engine is involved. Einsums E0, E1, ... each turn X
/// into Y, and do nothing until a test adds to `counts`. An action is one 8-bit value.
///
///   line 10  Dram    100 J a read, 200 J a write, 1 action a second
///   line 11  Buffer  1 J a read, 2 J a write, 10 actions a second, 1000 bits
///   line 12  Array   a fanout Lanes of 4
///   line 13  Mac     3 J a compute, 2 computes a second
struct Design {
  explicit Design(int einsums = 1) {
    const std::vector<OperandModel> operands(2, {.bits_per_value = 8});
    const ArchitectureModel model{.components = {{INFINITY, true, 1, {100, 200}, 0, calls_over(1), operands},
                                                 {1000, true, 1, {1, 2}, 0, calls_over(10), operands},
                                                 {},
                                                 {0, true, 1, {3, 0}, 0, calls_over(2)}},
                                  .dimensions = {{.fanout = 4}}};
    architecture.components = {{"Dram", ComponentKind::Memory, -1, "", {}, line(10)},
                               {"Buffer", ComponentKind::Memory, kDram, "", {}, line(11)},
                               {"Array", ComponentKind::Container, kBuffer, "", {}, line(12)},
                               {"Mac", ComponentKind::Compute, kArray, "", {}, line(13)}};
    architecture.dimensions = {{"Lanes", kArray, line(12)}};
    architecture.models.assign(einsums, model);
    workload.tensors = {{"X", {"I"}, 8, false, line(1)}, {"Y", {"I"}, 8, false, line(2)}};
    const Projection by_i = {{.terms = {{0, 1}}}};
    for (int einsum = 0; einsum < einsums; ++einsum) {
      workload.einsums.push_back({.name = "E" + std::to_string(einsum),
                                  .variables = {"i"},
                                  .operands = {{kX, false, {by_i}}, {kY, true, {by_i}}}});
      counts.einsums.push_back({.einsum = einsum, .component = kMac, .fanouts = {{.dimension = 0}}});
    }
  }

  ComponentModel& model(int component, int einsum = 0) {
    return architecture.models[einsum].components[component];
  }

  Traffic& move(int component, int tensor, Count reads, Count writes, int einsum = 0) {
    const Traffic traffic{component, tensor, {reads, writes}, {reads, writes}};
    return counts.einsums[einsum].traffic.emplace_back(traffic);
  }

  void compute(Count computes, Count steps, int einsum = 0) {
    counts.einsums[einsum].computes = computes;
    counts.einsums[einsum].steps = steps;
  }

  /// A holder in Buffer, live from its first einsum to its last. They stand on lines 20, 21, ...
  HolderCounts& hold(int tensor, Count values, const std::vector<int>& einsums) {
    HolderCounts holder{kBuffer, tensor, line(20 + static_cast<int>(counts.holders.size()))};
    holder.einsums = einsums;
    holder.tile = holder.live = values;
    if (!einsums.empty()) {
      holder.first_live = einsums.front();
      holder.last_live = einsums.back();
    }
    return counts.holders.emplace_back(holder);
  }

  void leak(int component, double watts) {
    for (ArchitectureModel& model : architecture.models) model.components[component].leak_power = watts;
  }

  /// Pipelines stand on lines 40, 41, ...
  void pipeline(const std::vector<int>& bounds, Count arrivals) {
    counts.pipelines.push_back({bounds, arrivals, line(40 + static_cast<int>(counts.pipelines.size()))});
  }

  Spec spec() const {
    return {.workload = workload, .architecture = architecture, .mapping = mapping, .warnings = warnings};
  }
  Evaluation priced() const { return price(spec(), counts); }

  Workload workload;
  Architecture architecture;
  std::optional<Mapping> mapping;
  std::vector<std::string> warnings;
  Counts counts;
};

inline int unit(int einsum) {
  return kMac + 1 + einsum;
}

/// Einsum i runs for seconds[i] on a compute of its own, Unit<i>, that takes no energy.
inline Design on_own_units(const std::vector<int>& seconds) {
  Design design(static_cast<int>(seconds.size()));
  for (int einsum = 0; einsum < std::ssize(seconds); ++einsum) {
    design.architecture.components.push_back(
        {"Unit" + std::to_string(einsum), ComponentKind::Compute, kBuffer});
    for (ArchitectureModel& model : design.architecture.models) {
      model.components.push_back({0, true, 1, {0, 0}, 0, calls_over(1)});
    }
    design.counts.einsums[einsum].component = unit(einsum);
    design.compute(seconds[einsum], seconds[einsum], einsum);
  }
  return design;
}

}  // namespace polyfuse::testing
