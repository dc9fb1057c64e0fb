#pragma once

#include "codegen/lower/site.h"
#include "polyfuse/spec/quantization.h"

namespace polyfuse::codegen {

/// The value of an element of a quantized tensor, in its type, from its word and its scale.
ir::Expr decoded(const Scope& scope, const Tensor& tensor, const std::vector<Form>& element, ir::Expr word,
                 ir::Expr scale);

/// Fills a holder that decodes on load. Each word and each scale of its tile is read once.
ir::Body decode(Site& site, int holder);

}  // namespace polyfuse::codegen
