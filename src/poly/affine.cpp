#include "poly/affine.h"

#include <isl/local_space.h>

namespace polyfuse::poly {

Aff Space::constant(Index value) const {
  return Aff(isl_aff_val_on_domain(isl_local_space_from_space(make()), to_val(value)));
}

Aff Space::dimension(int place) const {
  return Aff(isl_aff_var_on_domain(isl_local_space_from_space(make()), isl_dim_set, place));
}

Aff Space::linear(Index constant, const std::vector<Index>& coefficients) const {
  isl_aff* sum = isl_aff_val_on_domain(isl_local_space_from_space(make()), to_val(constant));
  for (int place = 0; place < std::ssize(coefficients); ++place) {
    sum = isl_aff_set_coefficient_val(sum, isl_dim_in, place, to_val(coefficients[place]));
  }
  return Aff(sum);
}

std::vector<Aff> Space::identity() const {
  std::vector<Aff> functions;
  functions.reserve(dimensions_);
  for (int place = 0; place < dimensions_; ++place) functions.push_back(dimension(place));
  return functions;
}

Aff Space::function(const IndexExpression& expression, int first, Axes variables) const {
  Aff sum = constant(expression.constant);
  for (const auto& term : expression.terms) {
    sum = sum + term.coefficient * dimension(first + place_of(variables, term.variable));
  }
  for (const Quotient& quotient : expression.quotients) {
    const Aff numerator = function(quotient.numerator, first, variables);
    sum = sum + quotient.coefficient *
                    Aff(isl_aff_floor(isl_aff_scale_down_val(numerator.copy(), to_val(quotient.divisor))));
  }
  return sum;
}

Set Space::where(const Condition& condition, Axes variables) const {
  if (condition.kind == Condition::Kind::NonNegative) {
    return Set(isl_aff_ge_set(function(condition.expression, 0, variables).copy(), constant(0).copy()));
  }
  const bool all = condition.kind == Condition::Kind::All;
  Set result = all ? universe() : nothing();
  for (const Condition& part : condition.parts) {
    result = all ? result & where(part, variables) : result | where(part, variables);
  }
  return result;
}

Set Space::between(const Aff& function, Index low, Index high) const {
  if (low == high) return Set(isl_aff_eq_set(function.copy(), constant(low).copy()));
  return Set(isl_aff_ge_set(function.copy(), constant(low).copy())) &
         Set(isl_aff_le_set(function.copy(), constant(high).copy()));
}

isl_multi_aff* Space::tuple(const std::vector<Aff>& functions) const {
  const int size = static_cast<int>(functions.size());
  isl_aff_list* list = isl_aff_list_alloc(context(), size);
  for (const Aff& function : functions) list = isl_aff_list_add(list, function.copy());
  return isl_multi_aff_from_aff_list(isl_space_alloc(context(), 0, dimensions_, size), list);
}

Set Space::image(const Set& set, const std::vector<Aff>& functions) const {
  return Set(isl_set_apply(set.copy(), isl_map_from_multi_aff(tuple(functions))));
}

Set Space::preimage(const Set& set, const std::vector<Aff>& functions) const {
  return Set(isl_set_preimage_multi_aff(set.copy(), tuple(functions)));
}

Set tidy(isl_set* owned) {
  Set set(isl_set_remove_redundancies(isl_set_detect_equalities(owned)));
  const int pieces = checked(isl_set_n_basic_set(set.get()));
  if (pieces < 2) return set;
  Set joined(isl_set_coalesce(set.copy()));
  if (checked(isl_set_n_basic_set(joined.get())) == pieces) return set;
  // isl 0.25 can add points when it joins strided pieces: {0, 2, 4} and {0, 1} become 0..5.
  return checked(isl_set_is_subset(joined.get(), set.get())) != 0 ? joined : set;
}

Aff operator+(const Aff& a, const Aff& b) {
  return Aff(isl_aff_add(a.copy(), b.copy()));
}

Aff operator*(Index scale, const Aff& a) {
  return Aff(isl_aff_scale_val(a.copy(), to_val(scale)));
}

Set operator&(const Set& a, const Set& b) {
  return Set(isl_set_intersect(a.copy(), b.copy()));
}

Set operator|(const Set& a, const Set& b) {
  return Set(isl_set_union(a.copy(), b.copy()));
}

}  // namespace polyfuse::poly
