#pragma once

#include "arguments.h"

namespace polyfuse::app {

/// Searches with progress on a terminal. The first Ctrl-C ends the search with the best so far, and the
/// second ends the program.
SearchResult search_interactively(const Spec& spec, const Arguments& arguments);

}  // namespace polyfuse::app
