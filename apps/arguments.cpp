#include "arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace polyfuse::app {
namespace {

[[noreturn]] void refuse(const std::string& message) {
  throw InputError({}, "polyfuse: " + message);
}

Setting parse_setting(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) refuse("--set takes NAME=VALUE, not '" + text + "'");
  return {text.substr(0, equals), text.substr(equals + 1)};
}

Engine parse_engine(const std::string& name) {
  if (name == "auto") return Engine::Auto;
  if (name == "isl") return Engine::Isl;
  if (name == "simulate") return Engine::Simulate;
  refuse("unknown engine '" + name + "'" + suggestion(name, {"auto", "isl", "simulate"}));
}

}  // namespace

Arguments parse_arguments(int argc, const char* const* argv) {
  Arguments arguments;
  std::vector<std::string> settings;
  std::string output;
  std::string engine = "auto";

  CLI::App app("Exact occupancy, reuse, traffic, energy and latency of fused accelerator workloads.",
               "polyfuse");
  app.set_version_flag("--version", "polyfuse " POLYFUSE_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Exit status: 0 done, 1 the mapping does not fit, 2 wrong input, 3 a fault of polyfuse.");
  CLI::App* describe =
      app.add_subcommand("describe", "Show the resolved workload, and the architecture and mapping if given");
  CLI::App* evaluate = app.add_subcommand("evaluate", "Count and price a mapping");
  for (CLI::App* command : {describe, evaluate}) {
    command->add_option("FILE", arguments.files, "YAML files of the design, in any order")->required();
    command->add_option("--set", settings, "Give a template variable, or override one of 'variables'")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    command->add_flag("--json", arguments.json, "Write JSON instead of tables");
    command
        ->add_option("-o,--output", output,
                     command == describe
                         ? "Write the design to this file as resolved YAML, or the JSON with --json"
                         : "Write to this file instead of standard output")
        ->type_name("PATH");
  }
  evaluate->add_option("--engine", engine, "auto (the default), isl or simulate")->type_name("NAME");
  evaluate->add_flag("--dump-isl", arguments.dump_isl, "Print the isl relations of each stage");

  if (argc > 1 && argv[1][0] != '-' && argv[1] != describe->get_name() && argv[1] != evaluate->get_name()) {
    const std::string word = argv[1];
    refuse("unknown command '" + word + "'" + suggestion(word, {"describe", "evaluate"}));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return {.information = app.help()};
  } catch (const CLI::CallForVersion& version) {
    return {.information = std::string(version.what()) + "\n"};
  } catch (const CLI::ParseError& error) {
    refuse(std::string(error.what()) + "; see polyfuse --help");
  }
  if (!describe->parsed() && !evaluate->parsed())
    refuse("give a command, describe or evaluate; see polyfuse --help");

  arguments.command = describe->parsed() ? Command::Describe : Command::Evaluate;
  for (const std::string& setting : settings) arguments.settings.push_back(parse_setting(setting));
  if (describe->count("-o") + evaluate->count("-o") > 0) arguments.output = output;
  arguments.engine = parse_engine(engine);
  return arguments;
}

}  // namespace polyfuse::app
