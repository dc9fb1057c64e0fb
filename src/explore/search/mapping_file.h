#pragma once

#include <string>

#include "polyfuse/spec/spec.h"

namespace polyfuse::mapper {

/// The text of a file with the spec's mapping, or its whole design, after a comment of one line. It gives the
/// mapping's nodes their lines in that file.
std::string write_and_locate(Spec& spec, bool whole_design, const std::string& comment,
                             const std::string& file_name);

}  // namespace polyfuse::mapper
