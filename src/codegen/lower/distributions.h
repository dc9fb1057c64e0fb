#pragma once

#include "codegen/lower/layout.h"

namespace polyfuse::codegen {

/// Tells in a buffer of registers which lane holds which element. A lane's own registers get no distribution
/// if they are circular, or if the digits of its number do not each move them evenly along one rank.
void add_distribution(const Dataflow& flow, const Holder& holder, const Layout& layout, ir::Buffer& buffer);

}  // namespace polyfuse::codegen
