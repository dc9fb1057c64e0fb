#include "poly/polytope.h"

#include <isl/lp.h>
#include <isl/mat.h>
#include <isl/point.h>
#include <isl/val.h>

#include "poly/affine.h"

namespace polyfuse::poly {
namespace {

using BasicSet = Handle<isl_basic_set>;

Row negated(const Row& row) {
  Row result{0, std::vector<Index>(row.coefficients.size())};
  result.add(-1, row);
  return result;
}

System system_of(const BasicSet& piece) {
  System system{checked(isl_basic_set_dim(piece.get(), isl_dim_set))};
  for (const auto matrix_of : {isl_basic_set_equalities_matrix, isl_basic_set_inequalities_matrix}) {
    const Handle<isl_mat> matrix(
        matrix_of(piece.get(), isl_dim_cst, isl_dim_set, isl_dim_div, isl_dim_param));
    for (int r = 0; r < checked(isl_mat_rows(matrix.get())); ++r) {
      const auto entry = [&](int column) {
        return to_index(Val(isl_mat_get_element_val(matrix.get(), r, column)));
      };
      Row row{entry(0)};
      for (int variable = 0; variable < system.variables; ++variable)
        row.coefficients.push_back(entry(variable + 1));
      if (matrix_of == isl_basic_set_equalities_matrix) system.rows.push_back(negated(row));
      system.rows.push_back(std::move(row));
    }
  }
  return system;
}

}  // namespace

Polytope::Polytope(const System& system) : variables_(system.variables) {
  begin_step();
  isl_mat* rows = isl_mat_alloc(context(), system.rows.size(), variables_ + 1);
  for (int r = 0; r < std::ssize(system.rows); ++r) {
    rows = isl_mat_set_element_val(rows, r, 0, to_val(system.rows[r].constant));
    for (int variable = 0; variable < variables_; ++variable) {
      rows = isl_mat_set_element_val(rows, r, variable + 1, to_val(system.rows[r].coefficients[variable]));
    }
  }
  set_ = BasicSet(isl_basic_set_from_constraint_matrices(
      isl_space_set_alloc(context(), 0, variables_), isl_mat_alloc(context(), 0, variables_ + 1), rows,
      isl_dim_cst, isl_dim_set, isl_dim_div, isl_dim_param));
}

bool Polytope::is_empty() const {
  return checked(isl_basic_set_is_empty(set_.get())) != 0;
}

std::optional<std::vector<Index>> Polytope::sample() const {
  const Handle<isl_point> point(isl_basic_set_sample_point(set_.copy()));
  if (checked(isl_point_is_void(point.get())) != 0) return std::nullopt;
  std::vector<Index> values(variables_);
  for (int variable = 0; variable < variables_; ++variable) {
    values[variable] = to_index(Val(isl_point_get_coordinate_val(point.get(), isl_dim_set, variable)));
  }
  return values;
}

Span Polytope::range(const Row& row) const {
  const Aff function = Space(variables_).linear(row.constant, row.coefficients);
  return {to_index(Val(isl_val_ceil(isl_basic_set_min_lp_val(set_.get(), function.get())))),
          to_index(Val(isl_val_floor(isl_basic_set_max_lp_val(set_.get(), function.get()))))};
}

std::vector<System> disjoint_pieces(const Set& set) {
  begin_step();
  // Each existential variable becomes a function of the others, and so a dimension that adds no points.
  const Set disjoint(isl_set_make_disjoint(isl_set_compute_divs(set.copy())));
  const Handle<isl_basic_set_list> list(isl_set_get_basic_set_list(disjoint.get()));
  std::vector<System> pieces;
  for (int piece = 0; piece < checked(isl_basic_set_list_size(list.get())); ++piece) {
    isl_basic_set* lifted = isl_basic_set_lift(isl_basic_set_list_get_at(list.get(), piece));
    pieces.push_back(system_of(BasicSet(isl_basic_set_remove_redundancies(lifted))));
  }
  return pieces;
}

}  // namespace polyfuse::poly
