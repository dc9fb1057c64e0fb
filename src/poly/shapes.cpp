#include "poly/shapes.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "poly/polytope.h"

namespace polyfuse::poly {
namespace {

std::vector<Index> trimmed(std::vector<Index> linear) {
  while (!linear.empty() && linear.back() == 0) linear.pop_back();
  return linear;
}

template <typename T>
int number_of(std::vector<T>& known, const T& value) {
  auto place = std::find(known.begin(), known.end(), value);
  if (place == known.end()) place = known.insert(place, value);
  return static_cast<int>(place - known.begin());
}

/// How far from each row a point can be.
std::vector<Index> reaches(const System& piece) {
  const Polytope polytope(piece);
  std::vector<Index> farthest;
  farthest.reserve(piece.rows.size());
  for (const Row& row : piece.rows) farthest.push_back(polytope.range(row).high);
  return farthest;
}

/// Changes the free variables, as in Euclid's algorithm, until the row has at most one. Gives it, or -1.
int isolate(System& body, int row, const std::vector<bool>& pinned) {
  const std::vector<Index>& coefficients = body.rows[row].coefficients;
  int kept = -1;
  for (int other = 0; other < body.variables; ++other) {
    if (pinned[other] || coefficients[other] == 0) continue;
    int rest = std::exchange(kept, other);
    while (rest >= 0 && coefficients[rest] != 0) {
      body.add_column(kept, -(coefficients[kept] / coefficients[rest]), rest);
      std::swap(kept, rest);
    }
  }
  return kept;
}

}  // namespace

Shapes::Shapes(const Box& keys) : keys_(keys) {}

Wide Shapes::travel(const Linear& linear) const {
  Wide total = 0;
  for (std::size_t parameter = 0; parameter < linear.size(); ++parameter) {
    if (linear[parameter] == 0) continue;
    const Floor* floor = parameter < keys_.size() ? nullptr : &floors_[parameter - keys_.size()];
    const Wide range = floor != nullptr ? travel(floor->numerator) / floor->divisor + 1
                                        : keys_[parameter].high - keys_[parameter].low;
    total += std::min<Wide>(range, kIndexLimit) * std::abs(linear[parameter]);
  }
  return total;
}

// Moves one variable with the keys, so that the row keeps only a remainder of them.
void Shapes::pin(System& body, std::vector<Linear>& shifts, int row, std::vector<bool>& pinned) {
  const int variable = isolate(body, row, pinned);
  if (variable < 0) return;
  const Index coefficient = body.rows[row].coefficients[variable];
  for (int other = 0; other < body.variables; ++other) {
    if (pinned[other]) body.add_column(other, -(body.rows[row].coefficients[other] / coefficient), variable);
  }
  pinned[variable] = true;

  const auto move_with = [&](std::size_t parameter, Index multiple) {
    for (std::size_t r = 0; r < shifts.size(); ++r) {
      shifts[r].resize(std::max(shifts[r].size(), parameter + 1));
      shifts[r][parameter] =
          checked_add(shifts[r][parameter], checked_multiply(multiple, body.rows[r].coefficients[variable]));
    }
  };
  for (std::size_t parameter = 0; parameter < shifts[row].size(); ++parameter) {
    move_with(parameter, -(shifts[row][parameter] / coefficient));
  }
  const Floor floor{trimmed(shifts[row]), std::abs(coefficient)};
  if (!floor.numerator.empty()) move_with(keys_.size() + number_of(floors_, floor), coefficient > 0 ? -1 : 1);
}

Shapes::Piece Shapes::add(System piece) {
  // The sides of a tile come before the edges of the space.
  const std::vector<Index> farthest = reaches(piece);
  std::vector<int> order(piece.rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return farthest[a] < farthest[b]; });
  const auto keys = std::ssize(keys_);
  std::vector<Linear> shifts;
  for (Row& row : piece.rows) {
    shifts.emplace_back(row.coefficients.begin(), row.coefficients.begin() + keys);
    row.coefficients.erase(row.coefficients.begin(), row.coefficients.begin() + keys);
  }
  piece.variables -= static_cast<int>(keys);
  std::vector<bool> pinned(piece.variables);
  // Following a side that moves by less than the piece is wide would only skew the piece.
  const auto travels = [&](int row) {
    bool is_free = false;
    for (int variable = 0; variable < piece.variables; ++variable) {
      is_free = is_free || (!pinned[variable] && piece.rows[row].coefficients[variable] != 0);
    }
    return is_free && travel(shifts[row]) > farthest[row];
  };
  for (auto row = order.begin(); std::any_of(row, order.end(), travels); ++row)
    pin(piece, shifts, *row, pinned);

  Piece shaped{std::move(piece)};
  for (int row = 0; row < std::ssize(shifts); ++row) {
    Linear form = trimmed(shifts[row]);
    if (form.empty()) continue;
    Index multiple = 0;
    for (const Index coefficient : form) multiple = std::gcd(multiple, coefficient);
    if (form.back() < 0) multiple = -multiple;
    for (Index& coefficient : form) coefficient /= multiple;
    shaped.links.push_back({row, number_of(forms_, form), multiple});
  }
  return shaped;
}

Row Shapes::row_of(Linear linear) const {
  linear.resize(keys_.size() + floors_.size());
  return {0, std::move(linear)};
}

System Shapes::parameters() const {
  System system{static_cast<int>(keys_.size() + floors_.size())};
  int place = 0;
  for (const Span& key : keys_) system.add_bounds(place++, key);
  for (const Floor& floor : floors_) {
    Row remainder = row_of(floor.numerator);
    remainder.coefficients[place++] = -floor.divisor;
    system.add_bounds(remainder, {0, floor.divisor - 1});
  }
  return system;
}

std::vector<Row> Shapes::forms() const {
  std::vector<Row> rows;
  rows.reserve(forms_.size());
  for (const Linear& form : forms_) rows.push_back(row_of(form));
  return rows;
}

}  // namespace polyfuse::poly
