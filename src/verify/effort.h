#pragma once

#include <string_view>

#include "codegen/ir.h"

namespace polyfuse::verify {

/// What one run of a program does in all of its launches. Recomputation and idle threads can make it far more
/// than the workload's operations.
struct Effort {
  Count threads;
  Count accesses;  ///< Of elements in global and shared memory.
  Count operations;
};

Effort effort_of(const ir::Program& program);

/// Throws the InputError of a limit on size.
[[noreturn]] void refuse_size(const Location& location, Index limit, std::string_view unit);

}  // namespace polyfuse::verify
