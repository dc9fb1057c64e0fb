#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "polyfuse/spec/spec.h"

namespace polyfuse::report {

/// The mapping as nested loops, and then the grids of its distributions. It is safe to send to a terminal.
std::string mapping_text(const Workload& workload, const Architecture& architecture, const Mapping& mapping);

// The words for the parts of a design, which are not yet safe.

/// For each tensor, "input", "intermediate" or "output".
std::vector<std::string_view> tensor_roles(const Workload& workload);
/// Such as "Out[p] <- In[p + r], Taps[r]".
std::string accesses(const Workload& workload, const Einsum& einsum);
/// Such as "for m in tiles of 4, across Array.Lanes".
std::string loop_words(const Architecture& architecture, const Loop& loop);
/// "first", "then" or "pipeline stage 2".
std::string branch_words(const Chain& split, std::size_t branch);
/// What the node states beside its tensor and its distribution, such as "2 buffers".
std::vector<std::string> storage_notes(const Storage& storage);

}  // namespace polyfuse::report
