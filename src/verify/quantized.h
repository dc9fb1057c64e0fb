#pragma once

#include "polyfuse/spec/quantization.h"
#include "verify/evaluator.h"

namespace polyfuse::verify {

/// Sets the words and the values of a quantized tensor from its scales and its integers, which are in the
/// order of its values. One that has no scale is beyond the tensor's end, and gets the value 0.
void quantize(const Quantization& scheme, int tensor, const std::vector<int>& integers,
              const std::vector<TensorFacts>& facts, Tensors& tensors);

}  // namespace polyfuse::verify
