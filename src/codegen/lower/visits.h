#pragma once

#include "codegen/lower/site.h"

// A visit of a holder on the chip. The whole block fills and drains shared memory; a thread, its own
// registers.

namespace polyfuse::codegen {

/// Places the holder's windows, fills what is new to it, and starts the sums that start here.
Code begin_visit(Site& site, int holder);
/// Drains what the holder wrote and does not keep.
Code end_visit(Site& site, int holder);

/// Fills a ring's buffer for the step that the site is at. A ring's visit only reads what this has brought.
ir::Body fill_ahead(Site& site, int holder);

}  // namespace polyfuse::codegen
