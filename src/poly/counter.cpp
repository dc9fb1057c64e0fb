#include "poly/counter.h"

#include <algorithm>

#include "poly/cones.h"
#include "polyfuse/spec/error.h"

namespace polyfuse::poly {
namespace {

/// The unit is about one inequality examined.
constexpr long kBudget = 40'000'000;
/// A cell of at most so many lines along its longest variable is split, which beats setting up cones.
constexpr double kFewLines = 32;

Index extent(Span span) {
  return span.high - span.low + 1;
}

/// Moves the first inequality, and all that open variables link to it, into a cell of their own. Each of the
/// two cells is left with one value of the other's variables.
Cell take_connected(Cell& cell) {
  Cell part{cell.box};
  std::vector<bool> linked(cell.box.size());
  for (std::size_t taken = 0; taken == 0 || taken != part.undecided.size();) {
    taken = part.undecided.size();
    std::erase_if(cell.undecided, [&](const Inequality* inequality) {
      const auto& terms = inequality->terms;
      if (!part.undecided.empty() &&
          std::none_of(terms.begin(), terms.end(), [&](auto t) { return linked[t.variable]; })) {
        return false;
      }
      part.undecided.push_back(inequality);
      for (const auto& term : terms) linked[term.variable] = extent(cell.box[term.variable]) > 1;
      return true;
    });
  }
  for (std::size_t variable = 0; variable < linked.size(); ++variable) {
    Span& unused = (linked[variable] ? cell : part).box[variable];
    unused.high = unused.low;
  }
  return part;
}

}  // namespace

Count Counter::count(System system) {
  work_ += std::ssize(system.rows) * system.variables;
  if (!system.simplify(0)) return 0;
  const std::vector<Inequality> inequalities = inequalities_of(system);
  std::optional<Cell> cell = enclose(system, inequalities);
  return cell ? count(*std::move(cell)) : 0;
}

Count Counter::count(Cell cell) {
  work_ += 2 * std::ssize(cell.undecided) + 8;
  if (work_ > kBudget)
    throw LimitError("a set has no closed form within reach, and is too large to enumerate");
  if (!cell.tighten()) return 0;
  Count total = 1;
  while (!cell.undecided.empty()) {
    total *= count_connected(take_connected(cell));
    if (total == 0) return 0;
  }
  for (const Span& span : cell.box) total *= extent(span);
  return total;
}

Count Counter::count_connected(Cell cell) {
  std::vector<int> open;
  for (int variable = 0; variable < std::ssize(cell.box); ++variable) {
    if (extent(cell.box[variable]) > 1) open.push_back(variable);
  }
  if (open.empty()) return count(std::move(cell));
  std::stable_sort(open.begin(), open.end(),
                   [&](int a, int b) { return extent(cell.box[a]) < extent(cell.box[b]); });
  double lines = 1;
  for (const int variable : std::span(open).first(open.size() - 1))
    lines *= static_cast<double>(extent(cell.box[variable]));

  // A dimension costs cones a factor of about five, so a variable of three values is better split.
  const bool is_short = open.size() > 3 && extent(cell.box[open[0]]) <= 3;
  if (lines > kFewLines && !is_short) {
    if (const std::optional<Count> points = count_in_closed_form(cell, open)) return *points;
  }
  Cell upper = cell.split(open[0]);
  const Count lower_points = count(std::move(cell));
  return lower_points + count(std::move(upper));
}

std::optional<Count> Counter::count_in_closed_form(const Cell& cell, const std::vector<int>& open) {
  // Over the open variables, each counted from its least value.
  System system{static_cast<int>(open.size())};
  for (const Inequality* inequality : cell.undecided) {
    Row& row = system.rows.emplace_back(Row{inequality->constant, std::vector<Index>(open.size())});
    for (const auto& [variable, coefficient] : inequality->terms) {
      row.constant = checked_add(row.constant, checked_multiply(coefficient, cell.box[variable].low));
      const auto place = std::find(open.begin(), open.end(), variable);
      if (place != open.end()) row.coefficients[place - open.begin()] = coefficient;
    }
  }
  Box box;
  System reduced = system;
  for (const int variable : open) {
    box.push_back({0, extent(cell.box[variable]) - 1});
    reduced.add_bounds(static_cast<int>(box.size()) - 1, box.back());
  }
  work_ += std::ssize(reduced.rows) * reduced.variables;
  if (!reduced.simplify(0)) return 0;
  if (reduced.variables < system.variables) return count(std::move(reduced));
  return count_by_cones(box, system.rows, work_, kBudget);
}

Count count_points(const Set& set) {
  Counter counter;
  Count total;
  for (System& piece : disjoint_pieces(set)) total += counter.count(std::move(piece));
  return total;
}

}  // namespace polyfuse::poly
