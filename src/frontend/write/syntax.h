#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace polyfuse::frontend::write {

/// Keys and values, both in YAML already.
using Entries = std::vector<std::pair<std::string, std::string>>;

/// Stops a section once it is too long to be read again; through aliases, a short input can be a huge design.
class Length {
 public:
  /// Returns the text. Throws LimitError.
  std::string counted(std::string text);

 private:
  std::size_t bytes_ = 0;
};

/// In double quotes, with nothing in it that the template stage would take for a tag.
std::string in_quotes(std::string_view text);
/// The text as a YAML string, in quotes unless it is a harmless word.
std::string word(std::string_view text);
/// The shortest digits that read back as the same double, or `.inf`.
std::string number(double value);
std::string boolean(bool value);

std::string flow_list(const std::vector<std::string>& items);
std::string flow_map(const Entries& entries);
/// What follows the colon of a key: a list in block style. Items may have several lines.
std::string block_list(const std::vector<std::string>& items);
std::string block_map(const Entries& entries);
/// On one line if it is short. The tag may be empty.
std::string tagged_map(std::string_view tag, const Entries& entries);
/// With two spaces before each line but the first.
std::string hanging(std::string_view text);

/// The value that most entries have; the first among equals. There must be one.
std::string commonest_value(const Entries& entries);
/// One value if all einsums agree, otherwise a !PerEinsum.
std::string choice(const Entries& by_einsum);
/// Whether an expression can call a set by this name.
bool is_set_name(const std::string& name);
/// A tensor map from plain names of tensors to values in YAML. A tensor whose value is "null" is not covered.
std::string tensor_map(const Entries& by_name);
/// An expression for the set of these tensors, whatever their names.
std::string named_set(const std::vector<std::string>& tensors);

}  // namespace polyfuse::frontend::write
