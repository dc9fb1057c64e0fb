#pragma once

#include <set>
#include <string>
#include <vector>

#include "codegen/print/dialect.h"
#include "codegen/print/identifiers.h"
#include "codegen/print/source_text.h"
#include "codegen/uses.h"

namespace polyfuse::codegen {

std::vector<std::string> parameters_of(const Dialect& dialect, const ir::Kernel& kernel,
                                       const Identifiers::OfKernel& names);

/// Prints all of a kernel that follows its shared buffers. Returns the names of the functions that it calls.
std::set<std::string> print_body(const Dialect& dialect, const ir::Kernel& kernel,
                                 const Identifiers::OfKernel& names, SourceText& out);

}  // namespace polyfuse::codegen
