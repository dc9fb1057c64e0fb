#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/text.h"
#include "polyfuse/spec/error.h"

namespace polyfuse::frontend {

/// The text that a template gave, and for each of its lines the template's line that it came from.
class Rendered {
 public:
  explicit Rendered(Location start) : origins_{std::move(start)} {}

  const std::string& text() const { return text_; }
  /// Lines count from 0. Past the end it gives the last line's origin.
  const Location& origin(std::size_t line) const { return origins_[std::min(line, origins_.size() - 1)]; }

  /// `origin_of(n)` is where line n of the piece came from. A line belongs to its first visible character.
  template <typename OriginOf>
  void append(std::string_view piece, const OriginOf& origin_of) {
    text_ += piece;
    for (std::size_t line = 0;; ++line) {
      const std::size_t end = piece.find('\n');
      if (blank_ && !trim_left(piece.substr(0, end)).empty()) {
        origins_.back() = origin_of(line);
        blank_ = false;
      }
      if (end == std::string_view::npos) return;
      piece.remove_prefix(end + 1);
      origins_.push_back(origins_.back());
      blank_ = true;
    }
  }

 private:
  std::string text_;
  std::vector<Location> origins_;
  bool blank_ = true;
};

}  // namespace polyfuse::frontend
