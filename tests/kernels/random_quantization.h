#pragma once

#include "kernels/random_workload.h"

namespace polyfuse::testing {

/// May quantize one input, and have some of its holders in the mapping's text decode it.
void draw_quantization(Dice& dice, DrawnWorkload& workload, std::string& mapping);

}  // namespace polyfuse::testing
