#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace polyfuse::report {

/// Rows of text in aligned columns. Cells may hold any bytes.
class Table {
 public:
  /// One character per column: '<' aligns it left and '>' right.
  explicit Table(std::string_view alignments) : alignments_(alignments), widths_(alignments.size()) {}

  /// A row may have fewer cells than there are columns.
  void add(std::vector<std::string> cells);
  std::string str(std::string_view indent = "") const;

 private:
  std::string alignments_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace polyfuse::report
