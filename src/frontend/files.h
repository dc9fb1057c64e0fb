#pragma once

#include <string>
#include <vector>

#include "frontend/budget.h"
#include "polyfuse/spec/error.h"

namespace polyfuse::frontend {

/// The path itself if it exists, otherwise what it matches as a glob, sorted.
std::vector<std::string> match_paths(const std::string& pattern);

/// Keeps the first of the paths that lead to one file.
void drop_repeated_files(std::vector<std::string>& paths);

/// Throws an InputError at `blame`.
std::string read_file(const std::string& path, const Location& blame, std::size_t most_bytes = kMaxFileBytes);

/// `path` as seen from `folder`, which is empty or ends in a slash.
std::string path_from(const std::string& folder, const std::string& path);
/// Empty, or ending in a slash.
std::string folder_of(const std::string& path);
/// Without needless "." and "..", for messages.
std::string tidy_path(const std::string& path);

}  // namespace polyfuse::frontend
