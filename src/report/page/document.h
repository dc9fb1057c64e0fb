#pragma once

#include <initializer_list>

#include "report/json_values.h"

namespace polyfuse::report {

/// A page that runs the scripts after those that all pages share. They find `data` as DATA, with the key
/// `caption`.
std::string html_document(Json data, std::string_view caption,
                          std::initializer_list<std::string_view> scripts);

}  // namespace polyfuse::report
