#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "polyfuse/cost/evaluation.h"
#include "polyfuse/spec/spec.h"

// The mapper. docs/search.md states the space, and when a result is the best in it.

namespace polyfuse {

enum class Objective { Energy, Latency, Edp };

enum class Front {
  None,
  EnergyLatency,
  TrafficBuffer,  ///< The bits that the outermost memory reads and writes, and the peak of the next one.
};

/// "energy", "latency" or "edp". Throws InputError for another name.
Objective parse_objective(const std::string& name);
std::string objective_name(Objective objective);
/// "energy,latency" or "traffic,buffer". Throws InputError for another name.
Front parse_front(const std::string& name);

struct SearchProgress {
  std::string stage;  ///< Such as "up to 2 fused loops".
  int einsums_done = 0;
  int einsums = 0;
  Cost best_energy;  ///< Of the best mapping so far, if there is one.
  Cost best_latency;
};

/// The functions are called on the thread that searches, and what they throw passes through.
struct SearchOptions {
  Objective objective = Objective::Energy;
  std::optional<int> max_fused_loops;
  Front pareto = Front::None;
  bool even_tiles = false;           ///< Whether to keep to tiles that divide their ranges.
  int jobs = 0;                      ///< Threads; 0 for one per core.
  std::optional<double> time_limit;  ///< Seconds. It replaces the limit on steps.
  std::string file_name = "search";  ///< What locations call the file of a mapping that was found.
  /// Asked many times a second. Once it is true, the search ends with the best so far.
  std::function<bool()> cancelled;
  std::function<void(const SearchProgress&)> progress;
};

struct FoundMapping {
  Spec spec;              ///< The design with this mapping, whose locations are lines of `text`.
  Evaluation evaluation;  ///< What `evaluate` gives for `spec`. It fits and breaks no constraint.
  /// A mapping file; or the whole design, if the file of its workload or architecture has a mapping already.
  std::string text;
  double traffic_bits = 0;  ///< See Front::TrafficBuffer.
  double buffer_bits = 0;
};

struct SearchResult {
  /// The winner alone, or the front by ascending energy or traffic.
  std::vector<FoundMapping> mappings;
  std::size_t winner = 0;  ///< The best of them by the objective.
  /// Whether no mapping of the searched space is better, or missing from the front.
  bool proven = false;
  std::string doubt;       ///< If it is not proven, why not.
  bool cancelled = false;  ///< Whether SearchOptions::cancelled ended the search.
};

/// No mapping was found. The message names the memory or the constraint that stands in the way.
class NoMappingError : public InputError {
 public:
  using InputError::InputError;
};

/// Ignores a mapping that the spec already has. Throws NoMappingError, or InputError for a design that it
/// cannot search.
SearchResult search(const Spec& spec, const SearchOptions& options = {});

}  // namespace polyfuse
