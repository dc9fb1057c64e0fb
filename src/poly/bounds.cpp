#include "poly/bounds.h"

#include <algorithm>
#include <cstdlib>

#include "poly/polytope.h"

namespace polyfuse::poly {
namespace {

/// Stands for no bound until propagation or isl finds one.
constexpr Index kUnbounded = 4 * kIndexLimit;
/// With coefficients up to this, sums over a box stay within 128 bits.
constexpr Index kMaxCoefficient = Index{1} << 56;

}  // namespace

Inequality::Inequality(const Row& row) : constant(row.constant) {
  for (int variable = 0; variable < std::ssize(row.coefficients); ++variable) {
    const Index coefficient = row.coefficients[variable];
    if (coefficient > kMaxCoefficient || coefficient < -kMaxCoefficient) index_overflow();
    if (coefficient != 0) terms.push_back({variable, coefficient});
  }
}

bool Cell::tighten() {
  // Bounds can creep by one a round; splitting is then the quicker way.
  for (int round = 0; round < 16; ++round) {
    bool shrunk = false;
    std::size_t left = 0;
    for (const Inequality* inequality : undecided) {
      Wide least = inequality->constant;
      Wide most = least;
      for (const auto& [variable, coefficient] : inequality->terms) {
        least += Wide{coefficient} * (coefficient > 0 ? box[variable].low : box[variable].high);
        most += Wide{coefficient} * (coefficient > 0 ? box[variable].high : box[variable].low);
      }
      if (most < 0) return false;
      if (least >= 0) continue;
      undecided[left++] = inequality;
      for (const auto& [variable, coefficient] : inequality->terms) {
        Span& span = box[variable];
        if (Wide{std::abs(coefficient)} * (Wide{span.high} - span.low) <= most) continue;
        const auto slack = static_cast<Index>(most / std::abs(coefficient));
        span = coefficient > 0 ? Span{span.high - slack, span.high} : Span{span.low, span.low + slack};
        shrunk = true;
      }
    }
    undecided.resize(left);
    if (!shrunk) break;
  }
  return true;
}

int Cell::most_telling(int end) const {
  int best = -1;
  Wide most = 0;
  for (const Inequality* inequality : undecided) {
    for (const auto& [variable, coefficient] : inequality->terms) {
      const Wide effect = Wide{std::abs(coefficient)} * (box[variable].high - box[variable].low);
      if (variable < end && effect > most) {
        most = effect;
        best = variable;
      }
    }
  }
  return best;
}

Cell Cell::split(int variable) {
  Cell upper = *this;
  box[variable].high = floor_divide(box[variable].low + box[variable].high, 2);
  upper.box[variable].low = box[variable].high + 1;
  return upper;
}

std::vector<Inequality> inequalities_of(const System& system) {
  return {system.rows.begin(), system.rows.end()};
}

std::optional<Cell> enclose(const System& system, const std::vector<Inequality>& inequalities) {
  Cell cell{Box(system.variables, Span{-kUnbounded, kUnbounded})};
  for (const Inequality& inequality : inequalities) cell.undecided.push_back(&inequality);
  Cell rough = cell;
  const auto is_bounded = [](Span span) { return span.low >= -kIndexLimit && span.high <= kIndexLimit; };
  if (!rough.tighten()) return std::nullopt;
  if (std::all_of(rough.box.begin(), rough.box.end(), is_bounded)) return rough;

  const Polytope polytope(system);
  if (polytope.is_empty()) return std::nullopt;
  for (int variable = 0; variable < system.variables; ++variable) {
    Row value{0, std::vector<Index>(system.variables)};
    value.coefficients[variable] = 1;
    cell.box[variable] = is_bounded(rough.box[variable]) ? rough.box[variable] : polytope.range(value);
  }
  return cell.tighten() ? std::optional(cell) : std::nullopt;
}

}  // namespace polyfuse::poly
