#include "report/table.h"

#include <fmt/format.h>

#include <algorithm>

#include "polyfuse/report/text.h"

namespace polyfuse::report {
namespace {

constexpr std::size_t kGap = 2;

/// The terminal columns that the text takes.
std::size_t display_width(const std::string& text) {
  const auto is_ascii = [](char byte) { return static_cast<unsigned char>(byte) < 0x80; };
  if (std::all_of(text.begin(), text.end(), is_ascii)) return text.size();
  // fmt knows which characters are wide, but tells only by how much it pads.
  const std::size_t padding = fmt::formatted_size("{:{}}", text, text.size()) - text.size();
  return text.size() - padding;
}

}  // namespace

void Table::add(std::vector<std::string> cells) {
  for (std::size_t column = 0; column < cells.size(); ++column) {
    cells[column] = printable(cells[column]);
    widths_.at(column) = std::max(widths_.at(column), display_width(cells[column]));
  }
  rows_.push_back(std::move(cells));
}

std::string Table::str(std::string_view indent) const {
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    std::string line(indent);
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::size_t padding = widths_[column] - display_width(row[column]);
      const bool is_right = alignments_[column] == '>';
      line.append(is_right ? padding : 0, ' ');
      line += row[column];
      line.append((is_right ? 0 : padding) + kGap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line;
    text += '\n';
  }
  return text;
}

}  // namespace polyfuse::report
