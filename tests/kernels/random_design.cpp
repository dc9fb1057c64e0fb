#include "kernels/random_design.h"

#include <optional>

#include "engines/designs.h"
#include "kernels/random_cuts.h"
#include "kernels/random_layouts.h"
#include "kernels/random_quantization.h"
#include "kernels/random_warp_design.h"

namespace polyfuse::testing {
namespace {

enum Level { kGlobal, kShared, kRegisters };
constexpr std::array kMemories = {"Global", "Shared", "Registers"};

enum Fanout { kBlocks, kWarps, kLanes, kTime };
constexpr std::array kContainers = {"Grid", "Block", "Warp"};
constexpr std::array kDimensions = {"Blocks", "Warps", "Lanes"};
/// But for the lanes, these only keep the runs short.
constexpr std::array kMostInstances = {12, 6, 32, 64};

constexpr int kMostRegistersPerHolder = 36;
constexpr int kMostRegisters = 96;

struct DrawnLoop {
  Fanout fanout = kTime;
  std::string variable;
  int tile = 1;
  int initial = 1;
  int runs = 1;
  Cut cut;
  std::vector<Extents> extents_above;
};

/// What the nodes above a place have settled.
struct Above {
  std::vector<Extents> extents;  ///< By einsum, at most.
  std::array<int, 4> instances = {1, 1, 1, 1};
  std::map<std::string, Level> homes;
  std::map<std::string, Level> innermost;
  /// Where the home of an intermediate must be at least, so that each instance has its own.
  std::map<std::string, Level> private_levels;
  /// Intermediates that pass from producer to consumer in registers, so within a thread.
  std::set<std::string> in_thread;
  int registers = 0;
  bool has_loop = false;
  bool is_in_kernel = false;  ///< A split below here cannot be one between launches.
  bool may_use_blocks = true;
  bool is_in_host_loop = false;
  bool has_kernel_loop = false;  ///< Whether a chain further up has a temporal loop that stays in the kernel.
  Span launch;                   ///< The einsums that may be in the same launch.
};

/// A chain of nodes while it is drawn: first its loops, then the holders among them.
struct DrawnChain {
  Span span;
  std::vector<Span> branches;
  bool is_on_host = false;  ///< Whether each of its branches is one launch or more.
  Above below;
  std::vector<DrawnLoop> loops;
  std::vector<Lines> holders;  ///< Those above each loop, and last those below all.

  int bottom() const { return static_cast<int>(loops.size()); }
};

class TreeBuilder {
 public:
  TreeBuilder(Dice& dice, const DrawnWorkload& workload)
      : dice_(dice), workload_(workload), flow_(workload.einsums) {
    if (!workload.sliding.empty()) {
      halo_ = workload.einsums.back().inputs[0].tensor;
      sliding_variable_ = dice.one_of(workload.sliding);
    }
  }

  Lines build() {
    Above above{.launch = flow_.all()};
    for (const DrawnEinsum& einsum : workload_.einsums) above.extents.push_back(einsum.extents);
    return draw_chain(flow_.all(), above);
  }

  int sliding_loop() const { return sliding_loop_; }

 private:
  bool is_root(const DrawnChain& chain) const { return chain.span.size() == flow_.all().size(); }
  bool is_intermediate(const std::string& tensor) const { return flow_.is_internal(flow_.all(), tensor); }
  bool has_halo(const DrawnChain& chain) const { return is_root(chain) && !halo_.empty(); }
  bool shares_input(const DrawnChain& chain) const {
    return is_root(chain) && workload_.kind == Kind::SharedInput;
  }

  Lines draw_chain(Span span, const Above& above) {
    DrawnChain chain{span, {}, false, above};
    if (span.size() > 1) draw_branches(chain);
    chain.is_on_host = span.size() > 1 && !above.is_in_kernel && !shares_input(chain) &&
                       dice_.percent(halo_.empty() ? 45 : 22);
    draw_loops(chain);
    chain.holders.resize(chain.loops.size() + 1);
    for (const std::string& tensor : flow_.tensors(span)) draw_holders(chain, tensor);

    std::optional<DrawnLoop> repeated;
    if (may_repeat_last_loop(chain) && dice_.percent(50)) repeated = chain.loops.back();
    Lines nodes;
    for (int place = 0; place <= chain.bottom(); ++place) {
      nodes.insert(nodes.end(), chain.holders[place].begin(), chain.holders[place].end());
      if (place < chain.bottom() - (repeated ? 1 : 0))
        nodes.push_back(loop_text(chain.loops[place], variables_text(span, chain.loops[place])));
    }
    nodes.push_back(span.size() == 1 ? compute(workload_.einsums[span.first].output.tensor, "Core")
                                     : draw_split(chain, repeated));
    return nodes;
  }

  static bool is_under_kernel_loop(const DrawnChain& chain, int place) {
    return chain.below.has_kernel_loop ||
           std::any_of(chain.loops.begin(), chain.loops.begin() + place,
                       [](const DrawnLoop& loop) { return loop.fanout == kTime; });
  }

  /// A loop over threads that each branch has alike leaves every element in its thread.
  bool may_repeat_last_loop(const DrawnChain& chain) const {
    if (chain.loops.empty() || std::ssize(chain.branches) != chain.span.size() || !halo_.empty())
      return false;
    const DrawnLoop& loop = chain.loops.back();
    return (loop.fanout == kWarps || loop.fanout == kLanes) && workload_.kind != Kind::Mask &&
           std::none_of(loop.cut.along.begin() + chain.span.first, loop.cut.along.begin() + chain.span.end,
                        [](const std::string& variable) { return variable.empty(); });
  }

  std::string draw_split(const DrawnChain& chain, const std::optional<DrawnLoop>& repeated) {
    Above below = chain.below;
    if (chain.is_on_host) {
      below.is_in_host_loop = below.has_loop;
    } else {
      below.is_in_kernel = true;
      below.has_kernel_loop = is_under_kernel_loop(chain, chain.bottom());
      const bool has_dependence = flow_.first_sink(chain.span) != chain.span.first;
      if (has_dependence || dice_.percent(65)) below.may_use_blocks = false;
    }
    std::vector<Lines> branches;
    for (const Span branch : chain.branches) {
      if (chain.is_on_host) below.launch = branch;
      Lines& nodes = branches.emplace_back(draw_chain(branch, below));
      if (repeated) nodes.insert(nodes.begin(), loop_text(*repeated, repeated->cut.along[branch.first]));
    }
    return split(branches);
  }

  /// Flat or nested. No branch has a producer with only some of its consumers.
  void draw_branches(DrawnChain& chain) {
    const Span span = chain.span;
    for (int einsum = span.first; einsum < span.end; ++einsum) chain.branches.push_back({einsum, einsum + 1});
    if (span.size() < 3 || dice_.percent(40)) return;

    const int middle = has_halo(chain)       ? span.end - 1
                       : shares_input(chain) ? span.first + 1
                                             : dice_.between(span.first + 1, span.end - 1);
    const std::vector<Span> halves = {{span.first, middle}, {middle, span.end}};
    for (const Span half : halves) {
      for (const std::string& tensor : flow_.tensors(half)) {
        if (flow_.is_internal(half, tensor) && !flow_.is_confined(half, tensor)) return;
      }
    }
    chain.branches = halves;
  }

  /// Mostly in the order of the hardware, with temporal loops anywhere.
  std::vector<Fanout> draw_fanouts(const DrawnChain& chain) {
    std::vector<Fanout> fanouts;
    const bool is_leaf = chain.span.size() == 1;
    if (chain.is_on_host) return std::vector<Fanout>(dice_.one_of({0, 0, 1, 1, 2}), kTime);
    const auto repeat = [&](Fanout fanout, int count) { fanouts.insert(fanouts.end(), count, fanout); };
    if (dice_.percent(94)) {
      repeat(kBlocks, dice_.one_of({0, 1, 1, 1, 2}));
      repeat(kWarps, is_leaf ? dice_.one_of({0, 0, 1, 1, 2}) : dice_.one_of({0, 0, 1}));
      repeat(kLanes, is_leaf ? dice_.one_of({0, 1, 1, 2}) : dice_.one_of({0, 0, 0, 1, 2}));
    }
    const int count = static_cast<int>(fanouts.size());
    if (count > 1 && dice_.percent(30)) {
      const int first = dice_.between(0, count - 2);
      std::swap(fanouts[first], fanouts[dice_.between(first + 1, count - 1)]);
    }
    for (int temporal = dice_.one_of({0, 1, 1, 2, is_root(chain) ? 3 : 1}); temporal > 0; --temporal)
      fanouts.insert(fanouts.begin() + dice_.between(0, static_cast<int>(fanouts.size())), kTime);
    return fanouts;
  }

  void draw_loops(DrawnChain& chain) {
    const std::vector<Fanout> fanouts = draw_fanouts(chain);
    const int count = static_cast<int>(fanouts.size());
    const int sliding = has_halo(chain) ? dice_.between(0, count) : -1;
    for (int place = 0; place <= count; ++place) {
      if (place == sliding) draw_sliding_loop(chain);
      if (place < count) draw_loop(chain, fanouts[place]);
    }
  }

  /// The factor and the variable that span the window which slides.
  const std::pair<int, std::string>& sliding_taps() const {
    const auto slides = [&](const Subscript& subscript) { return subscript.has(sliding_variable_); };
    return std::ranges::find_if(workload_.einsums.back().inputs[0].subscripts, slides)->terms[1];
  }

  void draw_sliding_loop(DrawnChain& chain) {
    Fanout fanout = kTime;
    if (workload_.kind == Kind::RecomputedHalo && !chain.is_on_host) {
      fanout = dice_.one_of({kTime, kTime, kBlocks, kBlocks, kBlocks, kWarps, kLanes});
      if (2 * chain.below.instances[fanout] > kMostInstances[fanout]) fanout = kTime;
    }
    const int extent = chain.below.extents.back().at(sliding_variable_);
    // Dilated windows at neighbouring positions have nothing in common.
    const bool is_dilated = sliding_taps().first > 1;
    sliding_loop_ = chain.bottom();
    add_loop(chain, fanout, sliding_variable_, is_dilated ? 2 : 1, std::min(extent - 1, 5));
  }

  void draw_loop(DrawnChain& chain, Fanout fanout) {
    // Until the sliding loop comes, its variable keeps enough values for two tiles, and its window stays
    // whole.
    const bool is_before_sliding = has_halo(chain) && sliding_loop_ < 0;
    const auto least_tile = [&](const std::string& variable) {
      return is_before_sliding && variable == sliding_variable_ ? 4 : 1;
    };
    const Extents& extents = chain.below.extents[flow_.first_sink(chain.span)];
    Lines variables;
    for (const auto& [variable, extent] : extents) {
      if (is_before_sliding && variable == sliding_taps().second) continue;
      if (extent > least_tile(variable) && (fanout == kTime || may_spread(chain, fanout, variable)))
        variables.push_back(variable);
    }
    if (variables.empty()) return;
    const std::string variable = dice_.one_of(variables);
    const int extent = extents.at(variable);
    int most = dice_.percent(5) ? extent + 1 : dice_.percent(40) ? extent - 1 : (extent + 1) / 2;
    if (fanout == kLanes && dice_.percent(60)) most = 1;
    add_loop(chain, fanout, variable, least_tile(variable), most);
  }

  static Level private_level(Fanout fanout) { return fanout == kBlocks ? kShared : kRegisters; }

  bool may_spread(const DrawnChain& chain, Fanout fanout, const std::string& variable) {
    const Above& above = chain.below;
    if (fanout == kBlocks && !above.may_use_blocks) return false;
    if (2 * above.instances[fanout] > kMostInstances[fanout]) return false;
    // The halo would then pass from one instance to another.
    if (has_halo(chain) && workload_.kind == Kind::KeptHalo && sliding_loop_ >= 0 &&
        variable == sliding_variable_) {
      return false;
    }
    for (const std::string& tensor : flow_.tensors(chain.span)) {
      if (above.in_thread.contains(tensor) && !flow_.is_confined(chain.span, tensor)) return false;
    }
    const Cut cut = flow_.cut(chain.span, variable);
    for (const std::string& tensor : cut.overlapped) {
      const auto home = above.homes.find(tensor);
      if (home != above.homes.end() && home->second < private_level(fanout)) return false;
    }
    // Left alone, most intermediates would be forced into registers.
    return !cut.splits_a_sum && (cut.overlapped.empty() || fanout == kBlocks || dice_.percent(35));
  }

  void add_loop(DrawnChain& chain, Fanout fanout, const std::string& variable, int least_tile,
                int most_tile) {
    Above& below = chain.below;
    const int extent = below.extents[flow_.first_sink(chain.span)].at(variable);
    const int room = fanout == kTime ? extent : kMostInstances[fanout] / below.instances[fanout];
    least_tile = std::max(least_tile, (extent + room - 1) / room);

    DrawnLoop loop{fanout, variable, dice_.between(least_tile, std::max(least_tile, most_tile))};
    const int whole_units = (loop.tile + workload_.unit - 1) / workload_.unit * workload_.unit;
    if (whole_units < extent && dice_.percent(85)) loop.tile = whole_units;
    const auto runs = [&](int initial) {
      return 1 + (std::max(extent - initial, 0) + loop.tile - 1) / loop.tile;
    };
    const int initial = dice_.between(least_tile, std::max(least_tile, std::min(loop.tile + 1, extent - 1)));
    loop.initial = dice_.percent(22) && runs(initial) <= room ? initial : loop.tile;
    loop.runs = runs(loop.initial);
    loop.cut = flow_.cut(chain.span, variable);
    loop.extents_above = below.extents;

    below.extents = flow_.narrowed(chain.span, loop.cut, std::max(loop.tile, loop.initial), below.extents);
    below.has_loop = true;
    if (fanout != kTime) {
      below.instances[fanout] *= loop.runs;
      for (const std::string& tensor : loop.cut.overlapped)
        below.private_levels[tensor] = std::max(below.private_levels[tensor], private_level(fanout));
    }
    chain.loops.push_back(loop);
  }

  /// Sinks with another name for the variable mostly follow, and are sometimes cut by that name.
  std::string variables_text(Span span, const DrawnLoop& loop) {
    const std::string& last = loop.cut.along[span.end - 1];
    if (last.empty() || last == loop.variable || dice_.percent(80)) return loop.variable;
    return fmt::format("[{}, {}]", loop.variable, last);
  }

  static std::string loop_text(const DrawnLoop& loop, const std::string& variables) {
    const std::string options =
        loop.initial == loop.tile ? "" : fmt::format("initial_tile_shape: {}", loop.initial);
    if (loop.fanout == kTime) return temporal(variables, loop.tile, options);
    return spatial(variables, loop.tile, kContainers.at(loop.fanout), kDimensions.at(loop.fanout), options);
  }

  /// About how many values a thread would hold there.
  int registers_at(const DrawnChain& chain, const std::string& tensor, int place) const {
    const auto tile_at = [&](int at) {
      return flow_.tile(chain.span, tensor,
                        at == chain.bottom() ? chain.below.extents : chain.loops[at].extents_above);
    };
    int values = tile_at(chain.bottom());
    for (int at = chain.bottom() - 1; at >= place; --at) {
      if (chain.loops[at].fanout == kTime) values = (values * tile_at(at) - 1) / tile_at(at + 1) + 1;
    }
    return values;
  }

  /// The first place from `place` to `last` at which the tile fits in registers, if any does.
  std::optional<int> room_in_registers(const DrawnChain& chain, const std::string& tensor, int place,
                                       int last) const {
    const int room = std::min(kMostRegistersPerHolder, kMostRegisters - chain.below.registers);
    for (; place <= last; ++place) {
      if (registers_at(chain, tensor, place) <= room) return place;
    }
    return std::nullopt;
  }

  void add_holder(DrawnChain& chain, const std::string& tensor, Level level, int place,
                  std::optional<bool> retain) {
    Above& below = chain.below;
    if (level == kShared && !retain.value_or(false) && !flow_.writes(below.launch, tensor) &&
        is_under_kernel_loop(chain, place) && dice_.percent(65)) {
      below.innermost[tensor] = level;
      chain.holders[place].push_back(storage(kMemories.at(level), tensor, random_ring(dice_)));
      return;
    }
    below.homes.emplace(tensor, level);
    below.innermost[tensor] = level;
    if (level == kRegisters) {
      below.registers += registers_at(chain, tensor, place);
      if (flow_.is_internal(chain.span, tensor)) below.in_thread.insert(tensor);
    }
    // Nothing on the chip outlives a launch.
    if (below.is_in_host_loop && level != kGlobal) retain = false;
    chain.holders[place].push_back(
        storage(kMemories.at(level), tensor, retain ? fmt::format("retain: {}", *retain) : ""));
  }

  /// Returns its place, or -1 if it is left to a branch.
  int draw_home(DrawnChain& chain, const std::string& tensor) {
    const bool may_wait =
        std::ranges::any_of(chain.branches, [&](Span branch) { return flow_.is_confined(branch, tensor); });
    if (!is_intermediate(tensor)) {
      // A home under a loop drops results, but an input's may stand anywhere.
      const bool is_free = !flow_.writes(chain.span, tensor) || !chain.below.has_loop;
      if (may_wait && is_free && dice_.percent(10)) return -1;
      add_holder(chain, tensor, kGlobal, 0, std::nullopt);
      return 0;
    }
    if (may_wait && (chain.is_on_host || dice_.percent(70))) return -1;

    int first = 0;
    int last = chain.bottom();
    std::optional<bool> retain;
    if (dice_.percent(45)) retain = dice_.percent(40);
    if (tensor == halo_ && workload_.kind == Kind::KeptHalo) {
      // Below a further temporal loop, the last tile would be another than the one that has the halo.
      last = sliding_loop_ + 1;
      while (last < chain.bottom() && chain.loops[last].fanout != kTime) ++last;
      if (dice_.percent(85)) first = sliding_loop_ + 1;
      if (retain) retain = true;
    } else if (tensor == halo_ && chain.loops[sliding_loop_].fanout == kTime) {
      first = sliding_loop_ + 1;
      retain = false;
    }
    int place = dice_.percent(40) ? last : dice_.between(first, last);

    const Level least = chain.below.private_levels[tensor];
    Level level = std::max(least, dice_.one_of({kGlobal, kShared, kShared, kShared, kRegisters, kRegisters}));
    if (chain.is_on_host) level = kGlobal;
    if (level == kRegisters) {
      const std::optional<int> room = room_in_registers(chain, tensor, place, last);
      place = room.value_or(last);
      if (!room && least != kRegisters) level = kShared;
    }
    add_holder(chain, tensor, level, place, retain);
    return place;
  }

  void draw_holders(DrawnChain& chain, const std::string& tensor) {
    int place = chain.below.homes.contains(tensor) ? 0 : draw_home(chain, tensor);
    if (place < 0 || chain.is_on_host) return;

    const bool is_leaf = chain.span.size() == 1;
    const int chance = flow_.is_internal(chain.span, tensor) ? 8 : is_leaf ? 45 : 20;
    const int retain_chance = flow_.writes(chain.span, tensor)        ? 8
                              : flow_.is_windowed(chain.span, tensor) ? 60
                                                                      : 20;
    const auto add = [&](Level level) {
      add_holder(chain, tensor, level, place,
                 dice_.percent(retain_chance) ? std::optional(true) : std::nullopt);
    };
    const bool must_hold = shares_input(chain) && tensor == kSharedInput;
    const bool wants_registers = dice_.percent(must_hold ? 35 : chance) &&
                                 chain.below.innermost.at(tensor) < kRegisters &&
                                 room_in_registers(chain, tensor, chain.bottom(), chain.bottom());
    if (chain.below.innermost.at(tensor) < kShared &&
        (dice_.percent(chance) || (must_hold && !wants_registers))) {
      place = dice_.between(place, chain.bottom());
      add(kShared);
    }
    if (wants_registers) {
      place = room_in_registers(chain, tensor, dice_.between(place, chain.bottom()), chain.bottom())
                  .value_or(chain.bottom());
      add(kRegisters);
    }
  }

  Dice& dice_;
  const DrawnWorkload& workload_;
  Dataflow flow_;
  std::string halo_;  ///< The intermediate that has it, or empty.
  std::string sliding_variable_;
  int sliding_loop_ = -1;
};

}  // namespace

DrawnDesign random_gpu_design(std::uint64_t seed) {
  Dice dice(seed);
  DrawnDesign design{{.kind = static_cast<Kind>(seed % kKindNames.size())}};
  Lines nodes;
  if (design.workload.kind == Kind::WarpTiles) {
    nodes = draw_warp_design(dice, seed / kKindNames.size(), design.workload);
  } else {
    design.workload = random_workload(dice, design.workload.kind);
    TreeBuilder builder(dice, design.workload);
    nodes = builder.build();
    design.sliding_loop = builder.sliding_loop();
  }
  draw_layouts(dice, design.workload);
  std::string mapping = list(nodes, 2);
  draw_quantization(dice, design.workload, mapping);
  design.yaml = fmt::format("{{{{ include_text(\"{}\") }}}}\n{}mapping:\n  nodes:{}\n", POLYFUSE_A100,
                            design.workload.yaml(), mapping);
  return design;
}

}  // namespace polyfuse::testing
