#include "frontend/documents.h"
#include "frontend/settings.h"
#include "fuzz/bundle.h"
#include "fuzz/oracle.h"
#include "fuzz/targets.h"

namespace polyfuse::fuzz {
namespace {

using frontend::Recording;
using frontend::Value;

/// Renders with the variable N beside the bundle's settings.
frontend::Rendered render(const Bundle& bundle, const Value& n, Recording* recording = nullptr) {
  frontend::Budget budget;
  frontend::Forest forest(budget);
  frontend::FileStore files(bundle.files);
  frontend::Settings settings(bundle.settings, forest, budget);
  frontend::Bindings variables(&settings);
  variables.bind("N", n);
  return frontend::Documents(forest, budget, &files, recording).render(bundle.sources[0], variables);
}

/// A sweep renders at one point, and replays that at others. Where a replay succeeds, it gives the same text.
void check_replay(const Bundle& bundle, const Value& n, const std::string& expected) {
  Recording recording({}, 1000);
  std::string text;
  if (!bundle.survives(
          [&] { text = render(bundle, recording.input(Value::integer(3)), &recording).text(); })) {
    return;
  }
  std::vector<Value> registers = {n};
  std::vector<std::string> filled;
  if (!recording.replay(registers, filled)) return;
  for (auto blank = Recording::find_blank(text, 0); blank;
       blank = Recording::find_blank(text, blank->start + 1)) {
    // A sweep gives up on text that only looks like a blank.
    if (blank->number < 0 || blank->number >= std::ssize(filled)) return;
    text.replace(blank->start, blank->end - blank->start, filled[blank->number]);
  }
  require(text == expected, "a replay gives another text: ", text);
}

}  // namespace

bool check_template(std::string_view input) {
  const Bundle bundle(input);
  const Value n = Value::integer(4);
  std::string text;
  if (!bundle.survives([&] { text = render(bundle, n).text(); })) return false;
  if (!Recording::find_blank(text, 0)) check_replay(bundle, n, text);
  return true;
}

}  // namespace polyfuse::fuzz
