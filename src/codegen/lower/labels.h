#pragma once

#include <string>

#include "polyfuse/spec/spec.h"

// The names and comments that lead a reader from a kernel back to its design.

namespace polyfuse::codegen {

/// "file:line" without the file's folder, so that emitted text does not depend on where the design is kept.
std::string short_location(const Location& location);

/// The name of the variable that counts a loop's iterations.
std::string counter_name(const Loop& loop, GpuFanout fanout);
/// Such as "mlp.yaml:12: m in tiles of 64".
std::string loop_comment(const Loop& loop);

/// Such as "C[m, n] = sum of A[m, k] * B[k, n]".
std::string einsum_text(const Workload& workload, const Einsum& einsum);

/// The stem of the names of variables that run along a rank.
std::string rank_name(const Tensor& tensor, int rank);

}  // namespace polyfuse::codegen
