#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <set>
#include <string_view>

#include "poly/affine.h"
#include "poly/region.h"

namespace polyfuse::poly {
namespace {

/// isl reads these as keywords, in any case.
constexpr std::array<std::string_view, 18> kKeywords = {
    "and",   "ceil", "ceild", "exists", "false", "floor", "floord", "implies", "infinity",
    "infty", "max",  "min",   "mod",    "nan",   "not",   "or",     "rat",     "true"};

/// A name that isl reads back as a name.
std::string identifier(std::string name) {
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  if (name.empty() || is_digit(name[0])) name.insert(0, "_");
  std::string lower = name;
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  // isl calls its own existential variables e0, e1, ...
  const bool existential =
      name.size() > 1 && name[0] == 'e' && std::all_of(name.begin() + 1, name.end(), is_digit);
  if (existential || std::find(kKeywords.begin(), kKeywords.end(), lower) != kKeywords.end()) name += '_';
  return name;
}

}  // namespace

std::string Region::str(const Names& names) const {
  begin_step();
  const int keys = size_of(keys_);
  isl_map* map = isl_map_move_dims(isl_map_from_range(set_.copy()), isl_dim_in, 0, isl_dim_out, 0, keys);
  std::set<std::string> taken;
  const auto name_dimension = [&](isl_dim_type type, int place, const std::string& wanted) {
    std::string name = identifier(wanted);
    while (!taken.insert(name).second) name += '_';
    map = isl_map_set_dim_name(map, type, place, name.c_str());
  };
  for (const int axis : Members(axes_)) name_dimension(isl_dim_out, place_of(axes_, axis), names.axes[axis]);
  for (const int key : Members(keys_)) name_dimension(isl_dim_in, key_place(key), names.keys[key]);
  map = isl_map_set_tuple_name(map, isl_dim_in, identifier(names.domain).c_str());
  const Map named(isl_map_set_tuple_name(map, isl_dim_out, identifier(names.range).c_str()));
  const std::unique_ptr<char, decltype(&std::free)> text(isl_map_to_str(named.get()), std::free);
  if (text == nullptr) isl_failed();
  return text.get();
}

}  // namespace polyfuse::poly
