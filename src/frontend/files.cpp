#include "frontend/files.h"

#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <set>
#include <system_error>

namespace polyfuse::frontend {

std::vector<std::string> match_paths(const std::string& pattern) {
  if (struct stat file = {}; stat(pattern.c_str(), &file) == 0) return {pattern};
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return paths;
}

void drop_repeated_files(std::vector<std::string>& paths) {
  std::set<std::pair<dev_t, ino_t>> seen;
  std::erase_if(paths, [&](const std::string& path) {
    struct stat file = {};
    return stat(path.c_str(), &file) == 0 && !seen.emplace(file.st_dev, file.st_ino).second;
  });
}

std::string read_file(const std::string& path, const Location& blame, std::size_t most_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  // In pieces, since a pipe has no size and may have no end.
  for (char piece[16384]; file && text.size() <= most_bytes;) {
    text.append(piece, file.read(piece, sizeof piece).gcount());
  }
  if (text.size() > most_bytes) {
    throw InputError(blame, fmt::format("'{}' is larger than the limit of {} bytes", path, most_bytes));
  }
  if (!file.eof()) {
    throw InputError(blame,
                     fmt::format("cannot read '{}': {}", path, std::generic_category().message(errno)));
  }
  return text;
}

std::string path_from(const std::string& folder, const std::string& path) {
  return path.starts_with('/') ? path : folder + path;
}

std::string folder_of(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

std::string tidy_path(const std::string& path) {
  return std::filesystem::path(path).lexically_normal().string();
}

}  // namespace polyfuse::frontend
