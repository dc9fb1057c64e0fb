#include "poly/counter.h"

#include <isl/ilp.h>
#include <isl/mat.h>
#include <isl/set.h>
#include <isl/val.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "polyfuse/spec/error.h"

namespace polyfuse::poly {
namespace {

using BasicSet = Handle<isl_basic_set>;
using Wide = __int128_t;
using Box = std::vector<Span>;

/// Constraints examined in one count: about half a second.
constexpr long kBudget = 30'000'000;
/// Stands for no bound until propagation or isl finds one.
constexpr Index kUnbounded = 4 * kIndexLimit;
/// With coefficients up to this, the sums below stay within 128 bits.
constexpr Index kMaxCoefficient = Index{1} << 56;

struct Term {
  int variable;
  Index coefficient;
};

/// constant + terms >= 0
struct Inequality {
  Index constant;
  std::vector<Term> terms;
};

using Active = std::vector<const Inequality*>;

/// The constant, then one coefficient for each variable.
using Row = std::vector<Index>;

std::vector<Row> rows_of(const Handle<isl_mat>& matrix) {
  std::vector<Row> rows(checked(isl_mat_rows(matrix.get())), Row(checked(isl_mat_cols(matrix.get()))));
  for (int r = 0; r < std::ssize(rows); ++r) {
    for (int c = 0; c < std::ssize(rows[r]); ++c) {
      rows[r][c] = to_index(Val(isl_mat_get_element_val(matrix.get(), r, c)));
    }
  }
  return rows;
}

/// One convex piece as inequalities, with the variables that an equality determines taken out.
struct Polytope {
  std::vector<Inequality> inequalities;
  std::vector<bool> eliminated;

  Polytope(const BasicSet& piece, int kept) {
    const auto matrix = [&](auto take) {
      return rows_of(
          Handle<isl_mat>(take(piece.get(), isl_dim_cst, isl_dim_set, isl_dim_div, isl_dim_param)));
    };
    std::vector<Row> equalities = matrix(isl_basic_set_equalities_matrix);
    std::vector<Row> rows = matrix(isl_basic_set_inequalities_matrix);
    eliminated.resize(checked(isl_basic_set_dim(piece.get(), isl_dim_set)));
    while (!equalities.empty()) {
      Row equality = std::move(equalities.back());
      equalities.pop_back();
      int column = static_cast<int>(equality.size()) - 1;
      while (column > kept && std::abs(equality[column]) != 1) --column;
      if (column > kept) {
        eliminated[column - 1] = true;
        for (Row& row : equalities) substitute(row, equality, column);
        for (Row& row : rows) substitute(row, equality, column);
        continue;
      }
      rows.push_back(equality);
      for (Index& entry : equality) entry = -entry;
      rows.push_back(std::move(equality));
    }
    for (const Row& row : rows) add(row);
  }

  static void substitute(Row& row, const Row& equality, int column) {
    const Index multiple = checked_multiply(-equality[column], row[column]);
    for (std::size_t c = 0; c < row.size(); ++c) {
      row[c] = checked_add(row[c], checked_multiply(multiple, equality[c]));
    }
  }

  void add(const Row& row) {
    Inequality& inequality = inequalities.emplace_back(Inequality{row[0], {}});
    for (int variable = 0; variable + 1 < std::ssize(row); ++variable) {
      const Index coefficient = row[variable + 1];
      if (coefficient > kMaxCoefficient || coefficient < -kMaxCoefficient) index_overflow();
      if (coefficient != 0) inequality.terms.push_back({variable, coefficient});
    }
  }
};

/// Counts by halving a box until it lies wholly inside or outside, and multiplies the counts of
/// variables that no undecided constraint ties together.
class Search {
 public:
  explicit Search(Keys by) : tally_(by), keys_(size_of(by)) {}

  void add(const BasicSet& piece) {
    const Polytope polytope(piece, keys_);
    Active active;
    for (const Inequality& inequality : polytope.inequalities) active.push_back(&inequality);
    Box box(polytope.eliminated.size(), Span{-kUnbounded, kUnbounded});
    Active probe = active;
    if (!tighten(box, probe)) return;
    for (int variable = 0; variable < std::ssize(box); ++variable) {
      Span& span = box[variable];
      if (polytope.eliminated[variable]) {
        span = {};
      } else if (span.low < -kIndexLimit || span.high > kIndexLimit) {
        if (checked(isl_basic_set_is_empty(piece.get())) != 0) return;
        const Set whole(isl_set_from_basic_set(piece.copy()));
        span = {to_index(Val(isl_set_dim_min_val(whole.copy(), variable))),
                to_index(Val(isl_set_dim_max_val(whole.copy(), variable)))};
      }
    }
    split_keys(std::move(box), std::move(active));
  }

  Tally take() { return std::move(tally_); }

 private:
  static bool is_open(Span span) { return span.low != span.high; }

  /// Shrinks the box and drops the constraints that hold all over it. False if it holds no point.
  bool tighten(Box& box, Active& active) {
    // Bounds can creep by one a round; halving is then the quicker way.
    for (int round = 0; round < 16; ++round) {
      work_ += std::ssize(active) + 1;
      if (work_ > kBudget) throw LimitError("its sets are too large to count by enumeration");
      bool shrunk = false;
      std::size_t undecided = 0;
      for (const Inequality* inequality : active) {
        Wide least = inequality->constant;
        Wide most = least;
        for (const auto& [variable, coefficient] : inequality->terms) {
          least += Wide{coefficient} * (coefficient > 0 ? box[variable].low : box[variable].high);
          most += Wide{coefficient} * (coefficient > 0 ? box[variable].high : box[variable].low);
        }
        if (most < 0) return false;
        if (least >= 0) continue;
        active[undecided++] = inequality;
        for (const auto& [variable, coefficient] : inequality->terms) {
          Span& span = box[variable];
          if (Wide{std::abs(coefficient)} * (Wide{span.high} - span.low) <= most) continue;
          const auto slack = static_cast<Index>(most / std::abs(coefficient));
          span = coefficient > 0 ? Span{span.high - slack, span.high} : Span{span.low, span.low + slack};
          shrunk = true;
        }
      }
      active.resize(undecided);
      if (!shrunk) break;
    }
    return true;
  }

  /// Among the variables before `end`, the one that moves an undecided constraint most, or -1.
  static int most_telling(const Box& box, const Active& active, int end) {
    int best = -1;
    Wide most = 0;
    for (const Inequality* inequality : active) {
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

  static Box upper_half(Box& box, int variable) {
    Box upper = box;
    box[variable].high = floor_divide(box[variable].low + box[variable].high, 2);
    upper[variable].low = box[variable].high + 1;
    return upper;
  }

  void split_keys(Box box, Active active) {
    if (!tighten(box, active)) return;
    if (const int key = most_telling(box, active, keys_); key >= 0) {
      Box upper = upper_half(box, key);
      split_keys(std::move(box), active);
      return split_keys(std::move(upper), std::move(active));
    }
    const Box keys(box.begin(), box.begin() + keys_);
    for (int key = 0; key < keys_; ++key) box[key].high = box[key].low;
    if (const Count points = count(std::move(box), std::move(active)); points != 0) tally_.add(keys, points);
  }

  /// Moves the constraints that open variables link to the first one into `part`, and marks the variables.
  static void take_linked(const Box& box, Active& active, Active& part, std::vector<char>& linked) {
    for (bool grew = true; grew;) {
      grew = false;
      std::size_t left = 0;
      for (const Inequality* inequality : active) {
        const auto& terms = inequality->terms;
        if (!part.empty() && std::none_of(terms.begin(), terms.end(),
                                          [&](const Term& t) { return linked[t.variable] != 0; })) {
          active[left++] = inequality;
          continue;
        }
        part.push_back(inequality);
        for (const Term& term : terms) linked[term.variable] = static_cast<char>(is_open(box[term.variable]));
        grew = true;
      }
      active.resize(left);
    }
  }

  Count count(Box box, Active active) {
    if (!tighten(box, active)) return 0;
    Count total = 1;
    while (!active.empty()) {
      Active part;
      std::vector<char> linked(box.size());
      take_linked(box, active, part, linked);
      Box own = box;
      for (std::size_t variable = 0; variable < box.size(); ++variable) {
        Span& unused = (linked[variable] != 0 ? box : own)[variable];
        unused.high = unused.low;
      }
      const int variable = most_telling(own, part, static_cast<int>(own.size()));
      if (variable < 0) {
        total *= count(std::move(own), std::move(part));
      } else {
        Box upper = upper_half(own, variable);
        const Count lower_points = count(std::move(own), part);
        total *= lower_points + count(std::move(upper), std::move(part));
      }
      if (total == 0) return 0;
    }
    for (const Span& span : box) total *= span.high - span.low + 1;
    return total;
  }

  Tally tally_;
  int keys_;
  long work_ = 0;
};

}  // namespace

Tally tally_points(const Set& set, Keys by) {
  begin_step();
  // Each existential variable becomes a function of the others, and so a dimension that adds no points.
  const Set disjoint(isl_set_make_disjoint(isl_set_compute_divs(set.copy())));
  const Handle<isl_basic_set_list> pieces(isl_set_get_basic_set_list(disjoint.get()));
  Search search(by);
  for (int piece = 0; piece < checked(isl_basic_set_list_size(pieces.get())); ++piece) {
    search.add(BasicSet(isl_basic_set_lift(isl_basic_set_list_get_at(pieces.get(), piece))));
  }
  return search.take();
}

Count count_points(const Set& set) {
  return tally_points(set, 0).largest();
}

}  // namespace polyfuse::poly
