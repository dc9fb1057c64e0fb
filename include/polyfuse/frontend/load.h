#pragma once

#include <set>
#include <string>
#include <vector>

#include "polyfuse/spec/spec.h"

namespace polyfuse {

/// A template variable, which also overrides the entry of `variables` with that name.
struct Setting {
  std::string name;
  std::string value;  ///< YAML, such as `True`, `1e9` or `{keep: All}`.
};

/// A design file that is already in memory. Its includes are looked up beside `path`.
struct Source {
  std::string path;
  std::string text;
};

/// The keys of a design that have no place in a Spec because no evaluation uses them, such as a mapper's
/// constraints.
struct Omissions {
  std::set<std::string> keys;
  Location first;
};

/// Reads a design from files in any order; a path may be a glob. Throws InputError.
Spec load_files(const std::vector<std::string>& paths, const std::vector<Setting>& settings = {},
                Omissions* omissions = nullptr);

/// The files that load_files() would read, for a design that has other sources too. Throws InputError.
std::vector<Source> read_files(const std::vector<std::string>& paths);

/// As load_files(), from text.
Spec load_sources(const std::vector<Source>& sources, const std::vector<Setting>& settings = {},
                  Omissions* omissions = nullptr);

}  // namespace polyfuse
