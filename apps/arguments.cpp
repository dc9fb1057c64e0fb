#include "arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>

#include "polyfuse/driver/choices.h"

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

void check_combination(const Arguments& arguments) {
  if (arguments.command == Command::Emit) {
    if (!arguments.output && !arguments.dump_ir) refuse("emit needs a folder for its files; give -o DIR");
    if (arguments.output == "" || arguments.output == "-")
      refuse("emit writes several files, so -o takes a folder");
    if (arguments.name == "") refuse("--name is empty");
    if (arguments.dump_ir && arguments.json) refuse("--dump-ir prints text; leave out --json");
  }
  if (!arguments.device.empty() && arguments.target != Target::OpenCl) {
    refuse("--device chooses an OpenCL device; add --target opencl");
  }
}

struct CommandHelp {
  Command command;
  const char* name;
  const char* job;
  const char* json;
  const char* output;
};

constexpr const char* kJsonHelp = "Write JSON instead of tables";
constexpr const char* kOutputHelp = "Write to this file instead of standard output";
constexpr std::array<CommandHelp, 4> kCommands = {{
    {Command::Describe, "describe", "Show the resolved workload, and the architecture and mapping if given",
     kJsonHelp, "Write the design to this file as resolved YAML, or the JSON with --json"},
    {Command::Evaluate, "evaluate", "Count and price a mapping", kJsonHelp, kOutputHelp},
    {Command::Emit, "emit", "Write GPU kernels for a mapping", "Print launch.json instead of a summary",
     "Write the files to this folder, which is made if it is missing"},
    {Command::Verify, "verify", "Run a mapping's kernels, and check their results and traffic", kJsonHelp,
     kOutputHelp},
}};

}  // namespace

Arguments parse_arguments(int argc, const char* const* argv) {
  Arguments arguments;
  std::vector<std::string> settings;
  std::string output;
  std::string name;
  std::string engine = "auto";
  std::string target = "cuda";

  CLI::App app(
      "Exact occupancy, reuse, traffic, energy and latency of fused accelerator workloads, and their "
      "kernels.",
      "polyfuse");
  app.set_version_flag("--version", "polyfuse " POLYFUSE_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Exit status: 0 done, 1 does not fit or does not verify, 2 wrong input, 3 a fault of polyfuse.");
  std::vector<std::string> commands;
  for (const CommandHelp& help : kCommands) {
    CLI::App* command = app.add_subcommand(commands.emplace_back(help.name), help.job);
    command->add_option("FILE", arguments.files, "YAML files of the design, in any order")->required();
    command->add_option("--set", settings, "Give a template variable, or override one of 'variables'")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    command->add_flag("--json", arguments.json, help.json);
    command->add_option("-o,--output", output, help.output)
        ->type_name(help.command == Command::Emit ? "DIR" : "PATH");
  }
  CLI::App* evaluate = app.get_subcommand("evaluate");
  CLI::App* emit = app.get_subcommand("emit");
  CLI::App* verify = app.get_subcommand("verify");
  evaluate->add_option("--engine", engine, "auto (the default), isl or simulate")->type_name("NAME");
  evaluate->add_flag("--dump-isl", arguments.dump_isl, "Print the isl relations of each stage");
  for (CLI::App* command : {emit, verify}) {
    command->add_option("--target", target, "cuda (the default) or opencl")->type_name("NAME");
  }
  emit->add_option("--name", name,
                   "Name the host function and the files; by default, after the mapping's file")
      ->type_name("NAME");
  emit->add_flag("--dump-ir", arguments.dump_ir, "Print the kernel IR instead of a summary; needs no -o");
  verify->add_option("--device", arguments.device, "Run on the OpenCL device whose name contains this")
      ->type_name("TEXT");

  if (argc > 1 && argv[1][0] != '-' && std::ranges::find(commands, argv[1]) == commands.end()) {
    const std::string word = argv[1];
    refuse("unknown command '" + word + "'" + suggestion(word, commands));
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
  for (const CommandHelp& help : kCommands) {
    const CLI::App* command = app.get_subcommand(help.name);
    if (command->parsed()) arguments.command = help.command;
    if (command->count("-o") > 0) arguments.output = output;
  }
  if (arguments.command == Command::Inform) {
    refuse("give a command: describe, evaluate, emit or verify; see polyfuse --help");
  }

  for (const std::string& setting : settings) arguments.settings.push_back(parse_setting(setting));
  if (emit->count("--name") > 0) arguments.name = name;
  arguments.engine = parse_engine(engine);
  arguments.target = parse_target(target);
  check_combination(arguments);
  return arguments;
}

}  // namespace polyfuse::app
