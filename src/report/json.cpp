#include "polyfuse/report/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "polyfuse/spec/gpu_roles.h"
#include "polyfuse/spec/layout.h"
#include "polyfuse/spec/quantization.h"
#include "report/escape.h"

namespace polyfuse {
namespace {

using Json = nlohmann::ordered_json;
using report::valid_utf8;

constexpr int kSchemaVersion = 1;

/// Builds an object whose keys are known to differ. ordered_json would search for each new key, and copy
/// all earlier values whenever it grows.
class Object {
 public:
  Object& add(std::string_view key, Json value) {
    members_.emplace_back(valid_utf8(key), std::move(value));
    return *this;
  }
  /// Leaves it empty.
  Json take() {
    Json::object_t object;
    object.reserve(members_.size());
    for (auto& [key, value] : members_) object.emplace_back(std::move(key), std::move(value));
    members_.clear();
    return object;
  }

 private:
  std::vector<std::pair<std::string, Json>> members_;
};

Json number(Count count) {
  return count.fits_uint64() ? Json(count.to_uint64()) : Json(count.to_double());
}

Json number(const ActionCount& count) {
  return count.exact ? number(*count.exact) : Json(count.value);
}

Json number(const std::optional<double>& value) {
  return value && std::isfinite(*value) ? Json(*value) : Json(nullptr);
}

Json size_in_bits(double bits) {
  if (bits < 0x1p64 && bits == std::floor(bits)) return static_cast<std::uint64_t>(bits);
  return number(std::optional(bits));
}

Json texts(const std::vector<std::string>& strings) {
  Json list = Json::array();
  for (const std::string& text : strings) list.push_back(valid_utf8(text));
  return list;
}

Json file_name(const Location& location) {
  return location.file ? valid_utf8(*location.file) : "";
}

std::string print(Object& report) {
  return report.take().dump(2) + "\n";
}

class EvaluationWriter {
 public:
  EvaluationWriter(const Spec& spec, const Evaluation& evaluation)
      : workload_(spec.workload),
        architecture_(spec.architecture.value()),
        evaluation_(evaluation),
        counts_(evaluation.counts) {}

  Object report() const {
    Object report;
    report.add("schema_version", kSchemaVersion)
        .add("energy", number(evaluation_.energy))
        .add("latency", number(evaluation_.latency))
        .add("bottleneck", component_or_null(evaluation_.bottleneck))
        .add("fits", evaluation_.fits)
        .add("warnings", texts(evaluation_.warnings))
        .add("constraint_violations", texts(evaluation_.constraint_violations))
        .add("einsums", einsums())
        .add("pipelines", pipelines())
        .add("components", components())
        .add("memories", memories())
        .add("fanouts", fanouts())
        .add("holders", holders());
    return report;
  }

 private:
  const std::string& component_name(int component) const { return architecture_.components[component].name; }
  Json component_or_null(int component) const {
    return component < 0 ? Json(nullptr) : Json(valid_utf8(component_name(component)));
  }
  Json einsum_name(int einsum) const { return valid_utf8(workload_.einsums[einsum].name); }

  Json actions(const std::vector<Traffic>& traffic, const EinsumCost& cost) const {
    Object by_component;
    Object by_tensor;
    for (std::size_t entry = 0; entry < traffic.size(); ++entry) {
      by_tensor.add(workload_.tensors[traffic[entry].tensor].name,
                    Object()
                        .add("read", number(cost.actions[entry][kRead]))
                        .add("write", number(cost.actions[entry][kWrite]))
                        .take());
      if (entry + 1 == traffic.size() || traffic[entry + 1].component != traffic[entry].component) {
        by_component.add(component_name(traffic[entry].component), by_tensor.take());
      }
    }
    return by_component.take();
  }

  Json einsum(const EinsumCounts& counts, const EinsumCost& cost) const {
    Object energies;
    Object latencies;
    for (int component = 0; component < std::ssize(cost.components); ++component) {
      const ComponentCost& part = cost.components[component];
      if (part.is_active) latencies.add(component_name(component), number(part.latency));
      if (part.is_active || part.energy() != 0.0) {
        energies.add(component_name(component), number(part.energy()));
      }
    }
    return Object()
        .add("computes", number(counts.computes))
        .add("recomputes", number(counts.recomputes))
        .add("energy", number(cost.energy))
        .add("latency", number(cost.latency))
        .add("bottleneck", component_or_null(cost.bottleneck))
        .add("waves", number(cost.waves))
        .add("component_energy", energies.take())
        .add("component_latency", latencies.take())
        .add("actions", actions(counts.traffic, cost))
        .take();
  }

  Json einsums() const {
    Object all;
    for (std::size_t turn = 0; turn < counts_.einsums.size(); ++turn) {
      const EinsumCounts& counts = counts_.einsums[turn];
      all.add(workload_.einsums[counts.einsum].name, einsum(counts, evaluation_.einsums[turn]));
    }
    return all.take();
  }

  Json stages(const std::vector<int>& bounds, const PipelineCost& cost) const {
    Json all = Json::array();
    for (std::size_t stage = 0; stage < cost.stages.size(); ++stage) {
      Json names = Json::array();
      for (int turn = bounds[stage]; turn < bounds[stage + 1]; ++turn) {
        names.push_back(einsum_name(counts_.einsums[turn].einsum));
      }
      all.push_back(
          Object().add("einsums", std::move(names)).add("latency", number(cost.stages[stage])).take());
    }
    return all;
  }

  Json pipelines() const {
    Json all = Json::array();
    for (std::size_t position = 0; position < counts_.pipelines.size(); ++position) {
      const PipelineCounts& counts = counts_.pipelines[position];
      const PipelineCost& cost = evaluation_.pipelines[position];
      all.push_back(Object()
                        .add("file", file_name(counts.location))
                        .add("line", counts.location.line)
                        .add("stages", stages(counts.bounds, cost))
                        .add("arrivals", number(counts.arrivals))
                        .add("latency", number(cost.latency))
                        .add("bottleneck", component_or_null(cost.bottleneck))
                        .take());
    }
    return all;
  }

  Json components() const {
    Object all;
    for (int component = 0; component < std::ssize(architecture_.components); ++component) {
      if (architecture_.components[component].kind == ComponentKind::Container) continue;
      const ComponentCost& cost = evaluation_.components[component];
      all.add(component_name(component), Object()
                                             .add("energy", number(cost.energy()))
                                             .add("dynamic_energy", number(cost.dynamic_energy))
                                             .add("leakage_energy", number(cost.leakage_energy))
                                             .add("latency", number(cost.latency))
                                             .take());
    }
    return all.take();
  }

  Json fullest(const MemoryUse& memory) const {
    if (memory.shares.empty()) return nullptr;
    Json shares = Json::array();
    for (const MemoryUse::Share& share : memory.shares) {
      shares.push_back(
          Object()
              .add("tensor", valid_utf8(workload_.tensors[counts_.holders[share.holder].tensor].name))
              .add("holder", share.holder)
              .add("bits", number(share.bits))
              .take());
    }
    return Object()
        .add("einsum", einsum_name(memory.fullest_einsum))
        .add("bits", number(memory.fullest_bits))
        .add("shares", std::move(shares))
        .take();
  }

  Json memories() const {
    Object all;
    for (const MemoryUse& memory : evaluation_.memories) {
      all.add(component_name(memory.component), Object()
                                                    .add("peak_bits", number(memory.peak_bits))
                                                    .add("size_bits", size_in_bits(memory.size_bits))
                                                    .add("usage", number(std::optional(memory.usage)))
                                                    .add("fits", memory.fits())
                                                    .add("fullest", fullest(memory))
                                                    .take());
    }
    return all.take();
  }

  Json fanouts() const {
    Json all = Json::array();
    for (std::size_t position = 0; position < evaluation_.dimensions.size(); ++position) {
      const Dimension& dimension = architecture_.dimensions[position];
      const DimensionUse& use = evaluation_.dimensions[position];
      all.push_back(Object()
                        .add("component", component_or_null(dimension.component))
                        .add("name", valid_utf8(dimension.name))
                        .add("used", number(use.used))
                        .add("fanout", use.fanout)
                        .add("waves", number(use.waves))
                        .add("fits", use.fits())
                        .add("einsum", use.used == 0 ? Json(nullptr) : einsum_name(use.einsum))
                        .take());
    }
    return all;
  }

  Json holder(const HolderCounts& counts, const HolderUse& use) const {
    Json users = Json::array();
    for (const int einsum : counts.einsums) users.push_back(einsum_name(einsum));
    return Object()
        .add("component", component_or_null(counts.component))
        .add("tensor", valid_utf8(workload_.tensors[counts.tensor].name))
        .add("einsums", std::move(users))
        .add("file", file_name(counts.location))
        .add("line", counts.location.line)
        .add("home", counts.is_home)
        .add("tile", number(counts.tile))
        .add("buffers", counts.buffers)
        .add("stages", counts.stages)
        .add("allocation", number(use.allocation))
        .add("allocation_bits", number(use.bits))
        .add("fills", number(counts.fills))
        .add("drains", number(counts.drains))
        .add("served", number(counts.served))
        .add("temporal_reuse", number(use.temporal_reuse))
        .add("spatial_reuse", number(use.spatial_reuse))
        .take();
  }

  Json holders() const {
    Json all = Json::array();
    for (std::size_t position = 0; position < counts_.holders.size(); ++position) {
      all.push_back(holder(counts_.holders[position], evaluation_.holders[position]));
    }
    return all;
  }

  const Workload& workload_;
  const Architecture& architecture_;
  const Evaluation& evaluation_;
  const Counts& counts_;
};

Json describe_einsum(const Workload& workload, const Einsum& einsum, const EinsumSize& size) {
  Object extents;
  for (std::size_t variable = 0; variable < size.ranges.size(); ++variable) {
    const Range& range = size.ranges[variable];
    // Unsigned, because the distance between two indices need not be an Index.
    const auto distance = static_cast<std::uint64_t>(range.last) - static_cast<std::uint64_t>(range.first);
    extents.add(einsum.variables[variable], number(Count(distance) + 1));
  }
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> padded;
  for (const Operand& operand : einsum.operands) {
    (operand.is_output ? outputs : inputs).push_back(workload.tensors[operand.tensor].name);
    if (!operand.padded_sizes.empty()) padded.push_back(workload.tensors[operand.tensor].name);
  }
  return Object()
      .add("operations", number(size.operations))
      .add("rank_variables", extents.take())
      .add("inputs", texts(inputs))
      .add("outputs", texts(outputs))
      .add("zero_padded", texts(padded))
      .add("reduction", einsum.reduction == Reduction::Max ? "max" : "sum")
      .add("is_copy", einsum.is_copy)
      .add("n_instances", einsum.instances)
      .take();
}

Json describe_layout(const Tensor& tensor) {
  if (!tensor.order) return nullptr;
  const StorageOrder& order = *tensor.order;
  if (!order.strides.empty()) return Object().add("strides", order.strides).take();
  Json items = Json::array();
  for (const int rank : order.ranks) items.push_back(valid_utf8(tensor.ranks.at(rank)));
  for (const TileLevel& level : order.tiles) {
    items.push_back(
        Object().add(level.kind == TileLevel::Kind::Edges ? "edges" : "parts", level.values).take());
  }
  return Object().add(order.ranks.empty() ? "tiles" : "order", std::move(items)).take();
}

Json describe_quantization(const Workload& workload, const Tensor& tensor) {
  if (!tensor.quantization) return nullptr;
  const Quantization& scheme = *tensor.quantization;
  return Object()
      .add("bits", scheme.bits)
      .add("packed_rank", valid_utf8(tensor.ranks[scheme.packed_rank]))
      .add("block", scheme.block.empty() ? Json(nullptr) : Json(scheme.block))
      .add("words", valid_utf8(workload.tensors[scheme.words].name))
      .add("scales", valid_utf8(workload.tensors[scheme.scales].name))
      .take();
}

Json describe_tensor(const Workload& workload, const Tensor& tensor, Count elements) {
  return Object()
      .add("elements", number(elements))
      .add("bits_per_value", tensor.bits_per_value > 0 ? Json(tensor.bits_per_value) : Json(nullptr))
      .add("element_type", tensor.type ? Json(traits(*tensor.type).name) : Json(nullptr))
      .add("ranks", texts(tensor.ranks))
      .add("persistent", tensor.persistent)
      .add("layout", describe_layout(tensor))
      .add("quantization", describe_quantization(workload, tensor))
      .take();
}

Json describe_gpu(const std::optional<Architecture>& architecture) {
  if (!architecture || !architecture->is_gpu()) return nullptr;
  Object memories;
  for (const Component& component : architecture->components) {
    if (component.gpu != GpuMemory::None) memories.add(component.name, role_name(component.gpu));
  }
  Object fanouts;
  for (const Dimension& dimension : architecture->dimensions) {
    if (dimension.gpu == GpuFanout::None) continue;
    fanouts.add(role_name(dimension.gpu),
                Object()
                    .add("component", valid_utf8(architecture->components[dimension.component].name))
                    .add("name", valid_utf8(dimension.name))
                    .take());
  }
  return Object().add("memories", memories.take()).add("fanouts", fanouts.take()).take();
}

}  // namespace

std::string description_json(const Spec& spec, const WorkloadSize& size) {
  const Workload& workload = spec.workload;
  Object einsums;
  for (std::size_t position = 0; position < workload.einsums.size(); ++position) {
    const Einsum& einsum = workload.einsums[position];
    einsums.add(einsum.name, describe_einsum(workload, einsum, size.einsums[position]));
  }
  Object tensors;
  for (std::size_t position = 0; position < workload.tensors.size(); ++position) {
    const Tensor& tensor = workload.tensors[position];
    tensors.add(tensor.name, describe_tensor(workload, tensor, size.elements[position]));
  }
  return print(Object()
                   .add("schema_version", kSchemaVersion)
                   .add("warnings", texts(spec.warnings))
                   .add("einsums", einsums.take())
                   .add("tensors", tensors.take())
                   .add("gpu", describe_gpu(spec.architecture)));
}

std::string evaluation_json(const Spec& spec, const Evaluation& evaluation,
                            const std::vector<PrintedRelation>* relations) {
  Object report = EvaluationWriter(spec, evaluation).report();
  if (relations != nullptr) {
    Json list = Json::array();
    for (const PrintedRelation& relation : *relations) {
      list.push_back(Object()
                         .add("stage", relation.stage)
                         .add("subject", valid_utf8(relation.subject))
                         .add("relation", valid_utf8(relation.text))
                         .take());
    }
    report.add("relations", std::move(list));
  }
  return print(report);
}

}  // namespace polyfuse
