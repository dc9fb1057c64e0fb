#pragma once

#include "codegen/lower/launches.h"
#include "codegen/lower/site.h"

namespace polyfuse::codegen {

/// The statements that run one launch's part of the tree.
ir::Body walk_tree(Site& site, const Launch& launch);

}  // namespace polyfuse::codegen
