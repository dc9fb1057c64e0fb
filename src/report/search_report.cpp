#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "polyfuse/report/failure.h"
#include "polyfuse/report/json.h"
#include "polyfuse/report/search.h"
#include "polyfuse/report/text.h"
#include "report/escape.h"
#include "report/table.h"
#include "report/units.h"

namespace polyfuse {
namespace {

nlohmann::ordered_json front_point(const FoundMapping& point) {
  const auto figure = [](const Cost& cost) { return cost ? nlohmann::ordered_json(*cost) : nullptr; };
  return {{"energy", figure(point.evaluation.energy)},
          {"latency", figure(point.evaluation.latency)},
          {"traffic_bits", point.traffic_bits},
          {"buffer_bits", point.buffer_bits},
          {"mapping", report::valid_utf8(point.text)}};
}

std::string front_table(const SearchResult& result, Objective objective) {
  report::Table table(">>>><");
  table.add({"Energy", "Latency", "Traffic", "Buffer"});
  for (const FoundMapping& point : result.mappings) {
    table.add({report::quantity(point.evaluation.energy, "J"),
               report::quantity(point.evaluation.latency, "s"), report::bytes(point.traffic_bits),
               report::bytes(point.buffer_bits),
               &point == &result.mappings[result.winner] ? "least " + objective_name(objective) : ""});
  }
  return table.str();
}

}  // namespace

std::string search_json(const SearchResult& result, const SearchOptions& options) {
  using Tree = nlohmann::ordered_json;
  const FoundMapping& winner = result.mappings[result.winner];
  Tree front = Tree::array();
  if (options.pareto != Front::None) {
    for (const FoundMapping& point : result.mappings) front.push_back(front_point(point));
  }
  Tree whole = Tree::parse(evaluation_json(winner.spec, winner.evaluation));
  whole["search"] = {{"objective", objective_name(options.objective)},
                     {"proven", result.proven},
                     {"doubt", result.proven ? Tree() : Tree(report::valid_utf8(result.doubt))},
                     {"mapping", report::valid_utf8(winner.text)},
                     {"front", std::move(front)}};
  return whole.dump(2) + "\n";
}

std::string search_text(const SearchResult& result, const SearchOptions& options) {
  const std::string doubt = printable(result.doubt);
  if (options.pareto != Front::None) {
    return front_table(result, options.objective) + "\n" +
           (result.proven
                ? "Proven: in the searched space, no mapping with even tiles is missing from this front.\n"
                : fmt::format("Not proven to be the whole front: {}.\n", doubt));
  }
  const FoundMapping& winner = result.mappings[result.winner];
  return printable_lines(winner.text.substr(winner.text.rfind("\nmapping:") + 1)) + "\n\n" +
         evaluation_text(winner.spec, winner.evaluation) + "\n" +
         (result.proven
              ? fmt::format("Proven best: in the searched space, no mapping with even tiles has less {}.\n",
                            objective_name(options.objective))
              : fmt::format("Not proven best: {}.\n", doubt));
}

std::vector<std::string> search_warnings(const Omissions& omissions) {
  if (!omissions.keys.contains("mapper")) return {};
  return {omissions.first.prefix(
      "the section 'mapper' is not read; the search takes options, such as --max-fused-loops")};
}

std::string search_progress_text(const SearchProgress& progress) {
  std::string text =
      fmt::format("{}: einsum {} of {}", progress.stage, progress.einsums_done + 1, progress.einsums);
  if (!progress.best_energy) return text;
  return text + fmt::format("; last best {}, {}", report::quantity(progress.best_energy, "J"),
                            report::quantity(progress.best_latency, "s"));
}

}  // namespace polyfuse
