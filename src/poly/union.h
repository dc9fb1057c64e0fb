#pragma once

#include "poly/product.h"

namespace polyfuse::poly {

/// Throws LimitError if a union has so many terms that working with it would seem to hang.
void check_terms(std::size_t terms);

/// The union of some products with one scope and the same axes, none of them empty, as few disjoint ones.
std::vector<Product> disjoint_union(std::span<const Product> terms);

/// The same as one product, in which all that differs between them is one factor.
Product merged_union(std::span<const Product> terms);

}  // namespace polyfuse::poly
