#pragma once

#include <string>
#include <string_view>
#include <vector>

// Each of these throws InputError if it cannot do its job.

namespace polyfuse::app {

void write_standard_output(std::string_view text);

/// A regular file gets the whole text or stays as it was. A device or a pipe is written in place.
void write_file(const std::string& path, std::string_view text);

void refuse_to_overwrite(const std::string& path, const std::vector<std::string>& inputs);

}  // namespace polyfuse::app
