#pragma once

#include "arguments.h"

namespace polyfuse::app {

/// After SIGINT or SIGTERM it keeps the rows that are done, and ends the program with that signal.
/// Throws InputError.
void run_sweep(const Arguments& arguments);

}  // namespace polyfuse::app
