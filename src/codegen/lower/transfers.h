#pragma once

#include <functional>

#include "codegen/lower/site.h"

// Elements of a holder on the chip, in its current visit. A wide access moves a run of them where all of that
// run is to be moved and its alignment is proved. Single accesses move the rest, so no other byte moves.

namespace polyfuse::codegen {

/// With `is_async`, those accesses that can be are asynchronous.
ir::Body fill(Site& site, int holder, bool is_async);
ir::Body drain(Site& site, int holder);
ir::Body assign(Site& site, int holder, const Relation& elements, const ir::Expr& value);
ir::Body assign(Site& site, int holder, const Relation& elements,
                const std::function<ir::Expr(const std::vector<Form>&)>& value_of_element);

}  // namespace polyfuse::codegen
