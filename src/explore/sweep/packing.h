#pragma once

#include "explore/sweep/study.h"

// A study's inputs as bytes: whole, to run it elsewhere, or as hashes, to tell whether they have changed.

namespace polyfuse::sweep {

/// With the included files that were read so far.
std::string pack(const Study& study);

struct Unpacked {
  Inputs inputs;
  std::vector<std::string> memories;
};
/// Throws InputError.
Unpacked unpack(std::string_view bytes);

/// The part of a fingerprint that does not grow as points are read.
std::string request_fingerprint(const Study& study);
/// The rest.
std::string files_fingerprint(const frontend::FileStore& files);
/// The first input that is not as the two parts of `fingerprint` record it.
std::optional<std::string> find_difference(const Study& study, std::string_view fingerprint);

}  // namespace polyfuse::sweep
