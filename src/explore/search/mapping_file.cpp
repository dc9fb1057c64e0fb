#include "explore/search/mapping_file.h"

#include <sstream>

#include "frontend/write/sections.h"
#include "polyfuse/frontend/write.h"

namespace polyfuse::mapper {
namespace {

class Locator {
 public:
  Locator(const std::string& text, const std::string& file_name)
      : file_(std::make_shared<const std::string>(file_name)), lines_(text) {}

  void locate(Mapping& mapping) {
    mapping.location = next_line_with("mapping:");
    locate(mapping.root);
  }

 private:
  void locate(Chain& chain) {
    const Storage* previous = nullptr;
    for (auto& node : chain.nodes) {
      Storage* holder = std::get_if<Storage>(&node);
      const bool is_joined = holder != nullptr && previous != nullptr &&
                             previous->component == holder->component &&
                             previous->persistent == holder->persistent && previous->retain == holder->retain;
      std::visit([&](auto& one) { one.location = is_joined ? previous->location : next_tag(); }, node);
      previous = holder;
    }
    chain.end = next_tag();
    for (Chain& branch : chain.branches) {
      next_tag();
      locate(branch);
    }
  }

  Location next_tag() { return next_line_with("- !", " "); }

  Location next_line_with(std::string_view start, const char* indent = "") {
    for (std::string line; std::getline(lines_, line);) {
      ++line_;
      if (line.erase(0, line.find_first_not_of(indent)).starts_with(start)) break;
    }
    return {file_, line_};
  }

  std::shared_ptr<const std::string> file_;
  std::istringstream lines_;
  int line_ = 0;
};

}  // namespace

std::string write_and_locate(Spec& spec, bool whole_design, const std::string& comment,
                             const std::string& file_name) {
  Mapping& mapping = spec.mapping.value();
  std::string text = "# " + comment + "\n";
  text += whole_design ? write_yaml(spec).text
                       : frontend::write::mapping_text(mapping, spec.architecture.value(), spec.workload);
  Locator(text, file_name).locate(mapping);
  return text;
}

}  // namespace polyfuse::mapper
