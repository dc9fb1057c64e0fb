#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "verify/scratch.h"

namespace polyfuse::verify {

inline constexpr const char* kCompilerPackage = "the Debian package g++";

struct Command {
  std::vector<std::string> argv;         ///< The first is looked up on the PATH unless it has a slash.
  std::string install;                   ///< What provides the program, such as "the Debian package g++".
  std::vector<std::string> environment;  ///< Each NAME=VALUE, in addition to ours or in its place.
  std::chrono::milliseconds time_limit = std::chrono::minutes(5);
};

struct Outcome {
  enum class End { Exited, Signalled, TimedOut };

  End end = End::Exited;
  int status = 0;      ///< The exit status, or the signal.
  std::string output;  ///< Standard output and standard error together, up to 1 MiB.

  bool succeeded() const { return end == End::Exited && status == 0; }
  /// Such as "exited with status 1" or "ran past its time limit".
  std::string ending() const;
  /// The first lines of the output, for a message.
  std::string excerpt(int lines = 12) const;
};

/// Runs a program without a shell and without input, with the scratch folder as its working folder and, by
/// default, its TMPDIR. It and all that it starts end with this call, or with this process. If it is missing,
/// throws an InputError that says what to install.
Outcome run(const Command& command, const Scratch& scratch);

/// Likewise, but a missing program gives nothing.
std::optional<Outcome> run_if_installed(const Command& command, const Scratch& scratch);

}  // namespace polyfuse::verify
