#pragma once

#include <string>

#include "polyfuse/explore/search.h"
#include "polyfuse/frontend/load.h"

namespace polyfuse {

/// The winner's evaluation, with the key `search` beside it.
std::string search_json(const SearchResult& result, const SearchOptions& options);

/// The winner's mapping and evaluation, or the table of a front, and whether that is proven.
std::string search_text(const SearchResult& result, const SearchOptions& options);

/// Warnings about the parts of a design that AccelForge's mapper would read.
std::vector<std::string> search_warnings(const Omissions& omissions);

/// One line, without its end.
std::string search_progress_text(const SearchProgress& progress);

}  // namespace polyfuse
