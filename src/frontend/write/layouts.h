#pragma once

#include <string>

#include "polyfuse/spec/mapping.h"
#include "polyfuse/spec/workload.h"

namespace polyfuse::frontend::write {

/// The tensor's entry in `layouts`. Requires Tensor::order.
std::string layout_value(const Tensor& tensor);
/// Likewise for its quantization.
std::string quantization_value(const Tensor& tensor);
/// The distribution must have one P and an axis for each of the tensor's ranks.
std::string distribution_value(const Distribution& distribution, const Tensor& tensor);

}  // namespace polyfuse::frontend::write
