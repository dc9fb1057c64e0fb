#pragma once

#include "codegen/ir.h"
#include "codegen/lower/dataflow.h"

namespace polyfuse::codegen {

/// Adds what a user should know of a finished program.
void add_warnings(const Dataflow& flow, ir::Program& program);

}  // namespace polyfuse::codegen
