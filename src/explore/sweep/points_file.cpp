#include "explore/sweep/points_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/files.h"
#include "frontend/text.h"
#include "polyfuse/spec/error.h"

namespace polyfuse::sweep {
namespace {

using frontend::quote;

constexpr std::size_t kMaxPointsBytes = 256U << 20U;
constexpr std::string_view kDelimiters = ",;\t";

/// The rows of RFC 4180, with any kind of line break. The first delimiter that it meets is the file's, since
/// no name has one.
class CsvRows {
 public:
  CsvRows(std::string_view text, const std::string& path)
      : rest_(text), row_{std::make_shared<const std::string>(path)} {}

  const Location& location() const { return row_; }
  bool has_semicolons() const { return delimiters_ == ";"; }

  /// Skips rows without a value, and leaves out the empty cells at the end of a row.
  bool next(std::vector<std::string>& cells) {
    for (cells.clear(); cells.empty() && !rest_.empty();) {
      row_.line = line_;
      do {
        cells.push_back(cell());
      } while (take_delimiter());
      rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
      ++line_;
      while (!cells.empty() && cells.back().empty()) cells.pop_back();
    }
    // A lone name has no delimiter, and then a comma in a value should not pass unnoticed.
    if (delimiters_.size() > 1) delimiters_ = ",";
    return !cells.empty();
  }

 private:
  bool at_end_of_cell() const {
    return rest_.empty() || rest_[0] == '\n' || rest_[0] == '\r' ||
           delimiters_.find(rest_[0]) != std::string_view::npos;
  }

  bool take_delimiter() {
    if (rest_.empty() || rest_[0] == '\n' || rest_[0] == '\r') return false;
    delimiters_ = rest_.substr(0, 1);
    rest_.remove_prefix(1);
    return true;
  }

  std::string cell() {
    std::string text;
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    for (bool is_first = true; rest_.starts_with('"'); is_first = false) {
      const std::size_t end = rest_.find('"', 1);
      if (end == std::string_view::npos) throw InputError(row_, "a quote is never closed");
      if (!is_first) text += '"';
      text += rest_.substr(1, end - 1);
      rest_.remove_prefix(end + 1);
    }
    line_ += static_cast<int>(std::ranges::count(text, '\n'));
    for (; !at_end_of_cell(); rest_.remove_prefix(1)) text += rest_[0];
    return std::string(frontend::trim(text));
  }

  std::string_view rest_;
  std::string_view delimiters_ = kDelimiters;
  int line_ = 1;
  Location row_;
};

/// Whether it starts like a number, and has what a spreadsheet adds to one: groups of digits, a decimal
/// comma, a percent sign or a blank outside ASCII. As an expression it would mean something else, or nothing.
bool is_formatted_number(std::string_view cell) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  if (cell.empty() || !frontend::is_digit(cell[0])) return false;
  const auto is_mark = [](char c) {
    return c == ',' || c == ' ' || c == '\'' || static_cast<unsigned char>(c) >= 0x80;
  };
  const auto belongs = [&](char c) {
    return frontend::is_digit(c) || is_mark(c) || std::string_view(".eE%").find(c) != std::string_view::npos;
  };
  const std::string_view mantissa = cell.substr(0, cell.find_first_of("eE"));
  return std::ranges::all_of(mantissa, belongs) &&
         (std::ranges::any_of(mantissa, is_mark) || mantissa.ends_with('%') ||
          std::ranges::count(mantissa, '.') > 1);
}

/// As in 1,024 or 1.024, where the mark may stand for thousands or for a fraction.
bool has_ambiguous_mark(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const std::size_t mark = cell.find_first_not_of("0123456789");
  return mark >= 1 && mark <= 3 && cell[0] != '0' && (cell[mark] == ',' || cell[mark] == '.') &&
         cell.size() == mark + 4 && std::ranges::all_of(cell.substr(mark + 1), frontend::is_digit);
}

/// As in 2^13 or 3*10^-12, which is a power to a spreadsheet and an exclusive or to a design.
bool has_caret_power(std::string_view cell) {
  return cell.find('^') != std::string_view::npos &&
         cell.find_first_not_of("0123456789.,eE+-*/() ^") == std::string_view::npos &&
         std::ranges::any_of(cell, frontend::is_digit);
}

/// Semicolons come from a spreadsheet that writes decimal commas.
std::string plain_cell(const std::string& cell, const std::string& name, const CsvRows& rows) {
  if (has_caret_power(cell)) {
    throw InputError(
        rows.location(),
        fmt::format("in the value {} of {}, '^' would be an exclusive or; write '**' for a power",
                    quote(cell), quote(name)));
  }
  std::string plain = cell;
  if (rows.has_semicolons() && is_formatted_number(cell)) std::ranges::replace(plain, ',', '.');
  if (is_formatted_number(plain) || (rows.has_semicolons() && has_ambiguous_mark(cell))) {
    throw InputError(
        rows.location(),
        fmt::format("the value {} of {} can be read in several ways; write plain numbers such as "
                    "1024 and 0.5, with commas between the columns",
                    quote(cell), quote(name)));
  }
  return plain;
}

}  // namespace

void ChosenPoints::add(std::string_view value) {
  if (text_.size() + value.size() > kMaxPointsBytes) {
    throw InputError({},
                     fmt::format("the chosen points have more than the limit of {} bytes", kMaxPointsBytes));
  }
  text_ += value;
  ends_.push_back(static_cast<unsigned>(text_.size()));
}

ChosenPoints read_points_file(const std::string& path) {
  const std::string file = frontend::read_file(path, {}, kMaxPointsBytes);
  CsvRows rows(std::string_view(file).substr(file.starts_with("\xEF\xBB\xBF") ? 3 : 0), path);
  if (file.find('\0') != std::string::npos)
    throw InputError(rows.location(), "this is not text; save it as CSV in UTF-8");
  ChosenPoints points;
  // Excel reads the delimiter from such a line.
  if (rows.next(points.names) && points.names[0] == "sep=") rows.next(points.names);
  if (points.names.empty())
    throw InputError(rows.location(), "the file is empty; its first row must name the variables");
  // pandas and R write their own numbers of the rows first, under no name.
  const std::size_t unnamed = points.names[0].empty() ? 1 : 0;
  points.names.erase(points.names.begin(), points.names.begin() + unnamed);
  for (const std::string& name : points.names) {
    if (frontend::is_identifier(name)) continue;
    throw InputError(rows.location(),
                     fmt::format("the first row must name the variables, but {} is no name: a "
                                 "name has only letters, digits and '_', and starts with no digit",
                                 quote(name)));
  }
  const Location header = rows.location();
  for (std::vector<std::string> cells; rows.next(cells);) {
    if (cells.size() > unnamed + points.names.size()) {
      throw InputError(rows.location(), fmt::format("this row has {} values, but the first row names {}",
                                                    cells.size() - unnamed, points.names.size()));
    }
    cells.resize(unnamed + points.names.size());
    for (std::size_t column = 0; column < points.names.size(); ++column) {
      const std::string& name = points.names[column];
      const std::string& cell = cells[unnamed + column];
      if (cell.empty())
        throw InputError(rows.location(), fmt::format("{} has no value in this row", quote(name)));
      points.add(plain_cell(cell, name, rows));
    }
  }
  if (points.values() == 0) throw InputError(header, "no point follows this row of names");
  return points;
}

}  // namespace polyfuse::sweep
