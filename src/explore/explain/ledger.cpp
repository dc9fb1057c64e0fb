#include "explore/explain/ledger.h"

#include <algorithm>
#include <map>

#include "analysis/holding.h"
#include "analysis/traffic.h"
#include "cost/actions.h"
#include "cost/einsum_cost.h"
#include "explore/explain/repeats.h"
#include "explore/explain/tiles.h"

namespace polyfuse::explained {
namespace {

using analysis::Exchange;
using analysis::HolderNode;
using analysis::Use;
using poly::Keys;
using poly::Relation;

/// The holder or the Compute leaf that a parent serves.
struct Served {
  int component;
  Location location;
  Keys time;
  Exchange exchange;
  bool takes_whole_tiles;  ///< Then the tiling has its relations by fewer keys, without a projection.
  Count visits;
  Count tile;
};

bool is_selected(const Workload& workload, const HolderCounts& holder, const Selection& selection) {
  return selection.has_component(holder.component) && selection.has_tensor(workload, holder.tensor) &&
         std::ranges::any_of(holder.einsums, [&](int einsum) { return selection.has_einsum(einsum); });
}

class Ledger {
 public:
  Ledger(const analysis::Tiling& tiling, const Selection& selection, Explanation& explanation)
      : tiling_(tiling),
        tree_(tiling.tree()),
        workload_(tree_.spec->workload),
        selection_(selection),
        explanation_(explanation),
        silent_(tree_, nullptr) {
    int reported = 0;
    for (const HolderNode& holder : tree_.holders)
      positions_.push_back(holder.is_toll || holder.is_nominal ? -1 : reported++);
  }

  void keep() {
    for (int einsum = 0; einsum < std::ssize(tree_.einsums); ++einsum) {
      node_ = &tree_.einsums[einsum];
      if (!selection_.has_einsum(node_->number)) continue;
      model_ = &tree_.architecture->models[node_->number];
      analysis::within_limits(tree_, einsum, node_->depth(), [&] { book_einsum(einsum); });
      close_accounts(einsum);
    }
    for (int number = 0; number < std::ssize(tree_.holders); ++number) add_tiles(number);
  }

 private:
  const analysis::Holding& holding(int number) {
    auto found = holdings_.find(number);
    if (found == holdings_.end())
      found =
          holdings_.emplace(number, analysis::analyze_holder(tiling_, tree_.holders[number], silent_)).first;
    return found->second;
  }

  Count visits_of(int number) {
    const auto [entry, is_new] = visits_.try_emplace(number);
    if (is_new && positions_[number] >= 0)
      entry->second = holding(number).tiles.visits(tree_.holders[number].keys()).count();
    return entry->second;
  }

  Count tile_of(int number) const {
    return positions_[number] < 0 ? 0 : explanation_.evaluation.counts.holders[positions_[number]].tile;
  }

  void add_tiles(int number) {
    const HolderNode& holder = tree_.holders[number];
    const int position = positions_[number];
    if (position < 0 || !is_selected(workload_, explanation_.evaluation.counts.holders[position], selection_))
      return;
    analysis::within_limits(tree_, holder.uses[0].einsum, holder.depth, [&] {
      explanation_.tiles.emplace_back(describe_tiles(tree_, holder, holding(number))).holder = position;
    });
  }

  void book_einsum(int einsum) {
    if (node_->einsum->is_copy) return book_copy(einsum);
    add_work(einsum);
    for (int operand = 0; operand < std::ssize(node_->holders); ++operand) {
      if (selection_.has_tensor(workload_, tree_.operand({einsum, operand}).tensor))
        book_operand({einsum, operand});
    }
  }

  void add_work(int einsum) {
    const int home = tree_.output(einsum).home;
    const Storage& output = *tree_.holders[home].storage;
    if (!selection_.has_tensor(workload_, output.tensor) ||
        !(selection_.has_component(node_->component) || selection_.has_component(output.component)))
      return;
    const Keys settled = node_->split < 0 ? 0 : poly::before(tree_.chains[node_->split].depth);
    auto [distinct, repeats] = find_repeats(tree_, einsum, settled, [&](Keys keys) {
      return tiling_.operations(einsum, keys).keep(keys).count();
    });
    explanation_.work.push_back({node_->number, distinct, std::move(repeats)});
  }

  bool skips(int component) const { return model_->components[component].skip_initial_output_write; }

  void book_operand(Use use) {
    Served child{node_->component,
                 tree_.leaf_location(use.einsum),
                 node_->time,
                 analysis::leaf_exchange(tiling_, use, silent_),
                 true,
                 explanation_.evaluation.counts.einsums[use.einsum].computes / node_->einsum->instances,
                 tree_.operand(use).projections.size()};
    for (int number = node_->holders[use.operand]; number >= 0; number = tree_.holders[number].above) {
      const HolderNode& holder = tree_.holders[number];
      if (!holder.is_nominal) serve(number, child, use);
      if (holder.is_toll || holder.is_home()) continue;
      const auto place = std::ranges::find(holder.uses, use.einsum, &Use::einsum) - holder.uses.begin();
      const analysis::Holding& held = holding(number);
      child = {holder.storage->component,   holder.storage->location, holder.time,    held.exchanges[place],
               place == 0 && !held.carries, visits_of(number),        tile_of(number)};
      if (!holder.is_nominal) fill_and_drain(number, place);
    }
  }

  /// What a holder takes from its parent and gives up to it, for the use at `place`.
  void fill_and_drain(int number, std::size_t place) {
    const HolderNode& holder = tree_.holders[number];
    const Storage& storage = *holder.storage;
    const analysis::Holding& held = holding(number);
    const Exchange& exchange = held.exchanges[place];
    const Relation touched = tiling_.touched(holder.uses[place], holder.keys());
    const Relation earlier =
        place == 0 ? Relation() : tiling_.touched(std::span(holder.uses).first(place), holder.keys());
    const auto own = [&](Role role, std::vector<Term> terms) {
      return Transfer{role,
                      positions_[number],
                      storage.component,
                      storage.location,
                      std::move(terms),
                      visits_of(number),
                      tile_of(number)};
    };
    book(storage, kWrite,
         own(Role::Fill,
             {{TermKind::Touched, touched.count()},
              {TermKind::Shared, touched.intersect(earlier).count()},
              {TermKind::Retained,
               held.carries ? touched.subtract(earlier).subtract(held.arrivals).count() : 0},
              {TermKind::Skipped, skips(storage.component) ? exchange.fills.removed.count() : 0}}));
    if (exchange.drains.is_empty()) return;
    book(storage, kRead,
         own(Role::Drain,
             {{TermKind::Written, touched.count()},
              {TermKind::DrainedLater, held.carries ? exchange.drains.subtract(touched).count() : 0},
              {TermKind::Retained, held.carries ? touched.subtract(exchange.drains).count() : 0}}));
  }

  /// The transfers, told apart by `distinct`, in which no instance needs more than a zero.
  static Count skipped_transfers(const poly::Remainder& fills, Keys distinct) {
    if (fills.removed.is_empty()) return 0;
    const poly::Remainder sent = fills.keep(distinct);
    return sent.removed.is_empty() ? fills.whole.keep(distinct).subtract(sent.whole).count()
                                   : sent.removed.count();
  }

  /// Each instance's values, less those that another instance has in the same transfer.
  static std::vector<Term> merged(const Relation& values, Keys distinct, TermKind each, TermKind saved) {
    const Count all = values.count();
    return {{each, all}, {saved, all - values.keep(distinct).count()}};
  }

  void serve(int number, const Served& child, Use use) {
    const HolderNode& holder = tree_.holders[number];
    const Storage& storage = *holder.storage;
    const Keys distinct = analysis::distinct_by(tree_, use, storage.component, child.component, child.time);
    const auto& [fills, drains] = child.exchange;
    Transfer down{Role::Send,
                  positions_[number],
                  child.component,
                  child.location,
                  merged(fills.whole, distinct, TermKind::Needed, TermKind::Multicast),
                  child.visits,
                  child.tile};
    if (skips(child.component) && (holder.is_toll || skips(storage.component)))
      down.terms.push_back({TermKind::Skipped, skipped_transfers(fills, distinct)});
    Transfer up{Role::Receive,
                positions_[number],
                child.component,
                child.location,
                merged(drains, distinct, TermKind::Offered, TermKind::Reduced),
                child.visits,
                child.tile};
    if (holder.is_toll) {
      const OperandModel& charged = model_->components[storage.component].operands[use.operand];
      down.role = Role::TollDown;
      up.role = Role::TollUp;
      if (charged.tolled_down) book(storage, kRead, down);
      if (charged.tolled_up) book(storage, kRead, up);
      return;
    }
    const bool is_output = use.operand == node_->output;
    const Relation& moved = is_output ? drains : fills.whole;
    add_refetch(use, storage.component, is_output ? up : down, is_output ? down.values() : 0, distinct,
                [&](Keys keys) {
                  return (child.takes_whole_tiles ? tiling_.touched(use, keys) : moved.keep(keys)).count();
                });
    book(storage, kRead, down);
    book(storage, kWrite, up);
  }

  void book_copy(int einsum) {
    const Use input{einsum, 1 - node_->output};
    const int tensor = tree_.operand(input).tensor;
    const int from = tree_.tensors[tensor].home;
    const int to = tree_.output(einsum).home;
    const Storage& source = *tree_.holders[from].storage;
    const Storage& target = *tree_.holders[to].storage;
    if (source.component == target.component || !selection_.has_tensor(workload_, tensor)) return;
    const Keys time = tree_.holders[from].time | tree_.holders[to].time;
    const int inner = std::max(source.component, target.component);
    const Relation moved = tiling_.touched(input, time | node_->instance(inner));
    const Keys reads = analysis::distinct_by(tree_, input, source.component, inner, time);
    const Keys writes = analysis::distinct_by(tree_, input, target.component, inner, time);
    const Transfer read{Role::Copy, positions_[from], target.component, target.location,
                        merged(moved, reads, TermKind::Needed, TermKind::Multicast)};
    add_refetch(input, source.component, read, 0, reads, [&](Keys keys) { return moved.keep(keys).count(); });
    book(source, kRead, read);
    book({.component = target.component, .tensor = tensor}, kWrite,
         {Role::Copy, positions_[to], source.component, source.location,
          merged(moved, writes, TermKind::Offered, TermKind::Reduced)});
  }

  void add_refetch(Use use, int component, const Transfer& transfer, Count read_back, Keys distinct,
                   const std::function<Count(Keys)>& count_by) {
    if (!selection_.has_component(component) && !selection_.has_component(transfer.peer)) return;
    auto [minimum, repeats] = find_repeats(tree_, use.einsum, distinct, count_by);
    if (repeats.empty()) return;
    const Operand& operand = tree_.operand(use);
    const Count instances = node_->einsum->instances;
    Refetch refetch{.einsum = node_->number,
                    .tensor = operand.tensor,
                    .component = component,
                    .holder = transfer.holder,
                    .child = transfer.peer,
                    .child_location = transfer.location,
                    .is_output = operand.is_output,
                    .moved = transfer.values() * instances,
                    .minimum = minimum,
                    .repeats = std::move(repeats),
                    .read_back = read_back * instances};
    refetch.energy =
        energy_of(refetch.moved - minimum, component, operand.tensor, operand.is_output ? kWrite : kRead);
    cost::accumulate(refetch.energy, energy_of(refetch.read_back, component, operand.tensor, kRead));
    explanation_.refetches.push_back(std::move(refetch));
  }

  double actions_per_value(int component, int tensor, int action) const {
    const ComponentModel& model = model_->components[component];
    const ActionRatio& ratio = cost::operand_model(*node_->einsum, model, tensor).ratios[action];
    return ratio.actions * model.actions_scale / ratio.values;
  }

  Cost energy_of(Count values, int component, int tensor, int action) const {
    return cost::product(values.to_double() * actions_per_value(component, tensor, action),
                         model_->components[component].energy[action]);
  }

  void book(const Storage& storage, int action, Transfer transfer) {
    std::erase_if(transfer.terms, [](const Term& term) { return term.values == 0; });
    if (!transfer.terms.empty())
      open_[{storage.component, storage.tensor, action}].push_back(std::move(transfer));
  }

  /// Sets the transfers that were booked beside the counts of the report.
  void close_accounts(int einsum) {
    const std::vector<Traffic>& traffic = explanation_.evaluation.counts.einsums[einsum].traffic;
    for (std::size_t entry = 0; entry < traffic.size(); ++entry) {
      const int component = traffic[entry].component;
      const int tensor = traffic[entry].tensor;
      if (!selection_.has_tensor(workload_, tensor)) continue;
      for (const int action : {kRead, kWrite}) {
        std::vector<Transfer>& transfers = open_[{component, tensor, action}];
        Count values;
        for (const Transfer& transfer : transfers) values += transfer.values() * node_->einsum->instances;
        if (values != traffic[entry].total[action]) {
          throw InternalError("the explanation of tensor '" + tree_.tensor_name(tensor) + "' in '" +
                              tree_.component_name(component) + "' does not add up to the report");
        }
        if (transfers.empty() || !selection_.has_component(component)) continue;
        explanation_.accounts.push_back({node_->number, component, tensor, action, std::move(transfers),
                                         actions_per_value(component, tensor, action),
                                         explanation_.evaluation.einsums[einsum].actions[entry][action],
                                         energy_of(values, component, tensor, action)});
      }
    }
    open_.clear();
  }

  const analysis::Tiling& tiling_;
  const analysis::Tree& tree_;
  const Workload& workload_;
  const Selection& selection_;
  Explanation& explanation_;
  analysis::Trace silent_;
  std::vector<int> positions_;  // By holder of the tree: its position in Counts::holders, or -1.
  std::map<int, analysis::Holding> holdings_;
  std::map<int, Count> visits_;

  // The einsum being booked.
  const analysis::EinsumNode* node_ = nullptr;
  const ArchitectureModel* model_ = nullptr;
  std::map<std::array<int, 3>, std::vector<Transfer>> open_;  // By component, tensor and action.
};

}  // namespace

Count Transfer::values() const {
  Count added;
  Count subtracted;
  for (const Term& term : terms) (term.is_subtracted() ? subtracted : added) += term.values;
  return added - subtracted;
}

void keep_ledger(const analysis::Tiling& tiling, const Selection& selection, Explanation& explanation) {
  Ledger(tiling, selection, explanation).keep();
  std::ranges::stable_sort(explanation.refetches, std::greater(), [](const Refetch& refetch) {
    return std::pair(refetch.energy.value_or(0), refetch.moved - refetch.minimum);
  });
}

}  // namespace polyfuse::explained
