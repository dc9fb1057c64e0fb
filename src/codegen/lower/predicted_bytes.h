#pragma once

#include "codegen/ir.h"
#include "codegen/lower/dataflow.h"

namespace polyfuse::codegen {

/// The analysis's own figures for a launch of these einsums, which nothing in the lowering has touched.
std::vector<ir::Bytes> predicted_bytes(const Dataflow& flow, Stretch einsums);

}  // namespace polyfuse::codegen
