#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "polyfuse/frontend/load.h"

namespace polyfuse::test {

using Strings = std::vector<std::string>;

/// C[m, n] = A[m, k] * B[k, n], with the renames input, weight and output.
extern const char* const kMatmul;

/// Loads the text as d.yaml.
Spec load(const std::string& text, const std::vector<Setting>& settings = {});
/// Loads the text as d.yaml, beside kMatmul as w.yaml.
Spec load_with_matmul(const std::string& text, const std::vector<Setting>& settings = {});
/// Renders the text as the template d.yaml.
std::string render(const std::string& text, const std::vector<Setting>& settings = {});
/// The printed value of an expression in a field.
std::string value_of(const std::string& expression);

/// The message of the InputError that the action throws.
std::string error_of(const std::function<void()>& action);
/// Whether the message starts with `place: ` and holds `words`.
testing::AssertionResult says(const std::string& message, const std::string& place, const std::string& words);
/// Whether loading the text is refused at that line of it.
testing::AssertionResult refuses(const std::string& text, int line, const std::string& words);
testing::AssertionResult refuses_with_matmul(const std::string& text, int line, const std::string& words);

std::string repeat(const std::string& text, int times);

}  // namespace polyfuse::test
