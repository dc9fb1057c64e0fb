#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "polyfuse/report/explanation.h"
#include "polyfuse/report/text.h"
#include "report/explanation_words.h"
#include "report/table.h"
#include "report/units.h"

namespace polyfuse {
namespace explained {

std::string Words::loop(const NamedLoop& loop) const {
  const std::string where = loop.location.str();
  if (loop.dimension < 0)
    return fmt::format("the {}loop over {} ({})", loop.is_implied ? "implied " : "", loop.variable, where);
  const Dimension& dimension = spec_.architecture.value().dimensions[loop.dimension];
  return fmt::format("the loop over {} across {}.{} ({})", loop.variable, component(dimension.component),
                     dimension.name, where);
}

namespace {

using report::compact;
using report::percent;
using report::quantity;

/// The rows of each part of the story.
constexpr std::size_t kRowsShown = 5;

std::string one_line(const std::string& text) {
  return printable(text) + "\n";
}

std::string part_of(const Cost& part, const Cost& whole) {
  return part && whole.value_or(0) > 0 ? percent(*part / whole.value_or(0)) : "";
}

std::string times_as_many(Count many, Count few) {
  return report::factor(few == 0 ? std::nullopt : std::optional(many.to_double() / few.to_double()));
}

/// Such as "energy 3 nJ -> 2 nJ (-33.3%)".
std::string change_of(const char* what, const Cost& before, const Cost& after, const char* unit) {
  if (!before || !after) return "";
  if (*before == *after) return fmt::format("{} unchanged", what);
  const std::string part = *before > 0 ? fmt::format(" ({} {})", percent(std::abs(*after / *before - 1)),
                                                     *after < *before ? "less" : "more")
                                       : "";
  return fmt::format("{} {} -> {}{}", what, quantity(before, unit), quantity(after, unit), part);
}

class StoryWriter {
 public:
  StoryWriter(const Spec& spec, const Explanation& explanation)
      : spec_(spec),
        words_(spec),
        explanation_(explanation),
        evaluation_(explanation.evaluation),
        is_brief_(explanation.filter.is_empty()) {}

  std::string text() const {
    if (is_brief_)
      return latency() + energy() + peaks() + compulsory() + refetches() + computes() + suggestions();
    const ExplainFilter& filter = explanation_.filter;
    return (filter.tensor || filter.component ? "" : latency()) + arithmetic_text(spec_, explanation_) +
           (filter.component && !filter.tensor ? peaks() : "") + computes() + compulsory() + refetches() +
           suggestions();
  }

 private:
  template <typename Item>
  std::span<const Item> shown(const std::vector<Item>& items) const {
    return std::span(items).first(is_brief_ ? std::min(items.size(), kRowsShown) : items.size());
  }

  /// What shown() left out, and the gap after a part.
  template <typename Item>
  std::string ending(const std::vector<Item>& items) const {
    const std::size_t rest = items.size() - shown(items).size();
    return rest == 0 ? "\n" : fmt::format("  and {} more\n\n", rest);
  }

  std::string reason(const Bound& bound) const {
    const EinsumCounts& counts = evaluation_.counts.einsums[bound.turn];
    const EinsumCost& cost = evaluation_.einsums[bound.turn];
    if (cost.bottleneck < 0) return "";
    std::string text = words_.component(cost.bottleneck);
    if (cost.bottleneck == counts.component && counts.steps != 0) {
      text += fmt::format(" takes {} steps, with {:.5g} of {:.0f} instances busy", compact(counts.steps),
                          counts.computes.to_double() / counts.steps.to_double() / cost.waves.to_double(),
                          bound.compute_instances);
    } else if (bound.tensor >= 0) {
      text += fmt::format(" spends {} of its actions on {}", percent(bound.tensor_share),
                          words_.tensor(bound.tensor));
    }
    if (cost.waves != 1) text += fmt::format(", in {} waves", compact(cost.waves));
    if (bound.runner_up >= 0)
      text += fmt::format("; next is {} at {}", words_.component(bound.runner_up),
                          quantity(cost.components[bound.runner_up].latency, "s"));
    return text;
  }

  std::string latency() const {
    std::string text = "Latency " + quantity(evaluation_.latency, "s");
    if (evaluation_.bottleneck >= 0) {
      text += ", bound by " + words_.component(evaluation_.bottleneck);
      if (evaluation_.bottleneck_share < 1)
        text += fmt::format(" for {} of it", percent(evaluation_.bottleneck_share));
    }
    report::Table table("<><");
    for (const Bound& bound : shown(explanation_.bounds)) {
      table.add({words_.einsum(evaluation_.counts.einsums[bound.turn].einsum),
                 quantity(evaluation_.einsums[bound.turn].latency, "s"), reason(bound)});
    }
    text = one_line(text);
    for (std::size_t position = 0; position < shown(evaluation_.pipelines).size(); ++position) {
      const PipelineCounts& pipeline = evaluation_.counts.pipelines[position];
      text += one_line(fmt::format("  {} stages overlap in a pipeline ({}), which takes {}",
                                   pipeline.bounds.size() - 1, pipeline.location.str(),
                                   quantity(evaluation_.pipelines[position].latency, "s")));
    }
    return text + table.str("  ") + ending(explanation_.bounds);
  }

  /// Such as ": Dram 74.1%, Buffer 22.5%".
  std::string dearest_components() const {
    if (evaluation_.energy.value_or(0) == 0) return "";
    const auto energy_of = [&](int component) { return evaluation_.components[component].energy(); };
    std::vector<int> components;
    for (int component = 0; component < std::ssize(evaluation_.components); ++component) {
      if (energy_of(component) != 0.0) components.push_back(component);
    }
    std::ranges::stable_sort(components, std::greater(), energy_of);
    std::string text;
    for (const int component : shown(components))
      text += (text.empty() ? ": " : ", ") + words_.component(component) + " " +
              part_of(energy_of(component), evaluation_.energy);
    return text;
  }

  std::string energy() const {
    constexpr std::array kVerbs = {" reads ", " writes ", " computes", " leaks"};
    report::Table table(">><");
    for (const EnergyShare& share : shown(explanation_.energy)) {
      table.add({part_of(share.energy, evaluation_.energy), quantity(share.energy, "J"),
                 words_.component(share.component) + kVerbs.at(static_cast<std::size_t>(share.expense)) +
                     (share.tensor < 0 ? "" : words_.tensor(share.tensor))});
    }
    return one_line("Energy " + quantity(evaluation_.energy, "J") + dearest_components()) + table.str("  ") +
           ending(explanation_.energy);
  }

  std::string peaks() const {
    report::Table table("<<<");
    for (const int position : explanation_.memories) {
      const MemoryUse& memory = evaluation_.memories[position];
      std::vector<std::string> shares;
      for (const MemoryUse::Share& share : shown(memory.shares))
        shares.push_back(words_.tensor(evaluation_.counts.holders[share.holder].tensor) + " " +
                         report::bytes(share.bits.to_double()));
      if (shares.size() < memory.shares.size())
        shares.push_back(fmt::format("{} more", memory.shares.size() - shares.size()));
      const std::string size = std::isinf(memory.size_bits) ? "" : " of " + report::bytes(memory.size_bits);
      table.add({words_.component(memory.component),
                 report::bytes(memory.fullest_bits.to_double()) + size +
                     words_.in_einsum(memory.fullest_einsum) + (memory.fits() ? "" : ", too much"),
                 fmt::format("= {}", fmt::join(shares, " + "))});
    }
    return explanation_.memories.empty() ? "" : "Peaks\n" + table.str("  ") + "\n";
  }

  std::string compulsory() const {
    if (explanation_.compulsory.empty()) return "";
    report::Table table("<<>>><");
    table.add({"Memory", "Tensor", "Moved", "Minimum"});
    for (const Compulsory& row : shown(explanation_.compulsory)) {
      table.add({words_.component(row.component), words_.tensor(row.tensor), compact(row.moved),
                 compact(row.minimum), times_as_many(row.moved, row.minimum),
                 row.minimum == 0 ? "an intermediate, which fusion can keep out" : ""});
    }
    return "Traffic against the compulsory minimum, in values\n" + table.str("  ") +
           ending(explanation_.compulsory);
  }

  std::string causes(Count first, const char* first_words, const std::vector<Repeat>& repeats) const {
    const auto number = is_brief_ ? compact : report::grouped;
    report::Table table("<><");
    table.add({"", number(first), first_words});
    for (const Repeat& repeat : repeats)
      table.add({"+", number(repeat.count), "again for " + words_.loop(repeat.loop)});
    return table.str("    ");
  }

  std::string refetches() const {
    if (explanation_.refetches.empty()) return "Refetches: none\n\n";
    std::string text = "Refetches, dearest first\n";
    for (const Refetch& refetch : shown(explanation_.refetches)) {
      const std::string& parent = words_.component(refetch.component);
      const std::string& child = words_.component(refetch.child);
      const std::string part = part_of(refetch.energy, evaluation_.energy);
      text += one_line(
          fmt::format("  {} from {} to {}{}: {} the minimum{}{}", words_.tensor(refetch.tensor),
                      refetch.is_output ? child : parent, refetch.is_output ? parent : child,
                      words_.in_einsum(refetch.einsum), times_as_many(refetch.moved, refetch.minimum),
                      refetch.read_back == 0 ? "" : ", and " + compact(refetch.read_back) + " read back",
                      part.empty() ? "" : fmt::format("; the excess is {} of all energy", part)));
      text += causes(refetch.minimum, "each value once", refetch.repeats);
    }
    return text + ending(explanation_.refetches);
  }

  std::string computes() const {
    const auto repeated = [](const Work& one) {
      Count sum;
      for (const Repeat& repeat : one.repeats) sum += repeat.count;
      return sum;
    };
    std::vector<Work> work = explanation_.work;
    if (is_brief_) std::erase_if(work, [](const Work& one) { return one.repeats.empty(); });
    if (work.empty()) return "";
    std::ranges::stable_sort(work, std::greater(), repeated);
    std::string text = is_brief_ ? "Recomputation\n" : "Operations\n";
    for (const Work& one : shown(work)) {
      const Count all = one.distinct + repeated(one);
      text += one_line(
          fmt::format("  {} runs {} operations, {}", words_.einsum(one.einsum), report::grouped(all),
                      one.repeats.empty() ? "each once" : times_as_many(all, one.distinct) + " the minimum"));
      if (!one.repeats.empty()) text += causes(one.distinct, "each operation once", one.repeats);
    }
    return text + ending(work);
  }

  std::string gain(const Figures& after) const {
    const Figures& before = explanation_.figures;
    std::vector<std::string> parts = {change_of("energy", before.energy, after.energy, "J"),
                                      change_of("latency", before.latency, after.latency, "s")};
    std::erase(parts, "");
    if (parts.size() < 2)
      parts.push_back(
          fmt::format("fills and drains {} -> {}", compact(before.transfers), compact(after.transfers)));
    for (std::size_t memory = 0; memory < before.peak_bits.size(); ++memory) {
      if (before.peak_bits[memory] == after.peak_bits[memory]) continue;
      parts.push_back(fmt::format("{} {} -> {}", words_.component(evaluation_.memories[memory].component),
                                  report::bytes(before.peak_bits[memory].to_double()),
                                  report::bytes(after.peak_bits[memory].to_double())));
    }
    return fmt::format("{}", fmt::join(parts, "; "));
  }

  std::string suggestions() const {
    const std::string tried =
        explanation_.changes_tried == explanation_.changes_found
            ? fmt::format("{} tried", explanation_.changes_tried)
            : fmt::format("{} of {} tried", explanation_.changes_tried, explanation_.changes_found);
    if (explanation_.suggestions.empty())
      return fmt::format("Found no single change that {} ({}).\n",
                         evaluation_.fits ? "fits and helps" : "makes it fit", tried);
    std::string text = fmt::format("Single changes that {}, best first ({})\n",
                                   evaluation_.fits ? "fit and help" : "make it fit", tried);
    int number = 0;
    for (const Suggestion& suggestion : explanation_.suggestions)
      text += one_line(fmt::format("  {}. {}", ++number, suggestion.description)) +
              one_line("     " + gain(suggestion.figures));
    return text;
  }

  const Spec& spec_;
  Words words_;
  const Explanation& explanation_;
  const Evaluation& evaluation_;
  bool is_brief_;
};

}  // namespace
}  // namespace explained

std::string explanation_text(const Spec& spec, const Explanation& explanation) {
  return explained::StoryWriter(spec, explanation).text();
}

}  // namespace polyfuse
