#include "verify/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "polyfuse/spec/error.h"
#include "polyfuse/spec/interrupt.h"

namespace polyfuse::verify {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMaxOutput = std::size_t{1} << 20U;

class Pipe {
 public:
  Pipe() {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0) fail_to("make a pipe");
  }
  ~Pipe() {
    close(reader());
    close_writer();
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;

  int reader() const { return ends_[0]; }
  int writer() const { return ends_[1]; }
  void close_writer() {
    if (writer() >= 0) close(writer());
    ends_[1] = -1;
  }

 private:
  std::array<int, 2> ends_{};
};

int wait_for(pid_t process) {
  int status = 0;
  while (waitpid(process, &status, 0) < 0) {
    if (errno != EINTR) return -1;
  }
  return status;
}

/// A process group that cannot outlive us. Its leader waits for a pipe to close, which happens even if we are
/// killed, and then kills the group. That also reaches grandchildren, such as the stages of a compiler.
class Group {
 public:
  Group() : leader_(fork()) {
    if (leader_ < 0) fail_to("start a process");
    if (leader_ == 0) lead();
    setpgid(leader_, leader_);
  }
  ~Group() {
    kill_all();
    wait_for(leader_);
  }
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  pid_t id() const { return leader_; }
  void kill_all() const { kill(-leader_, SIGKILL); }

 private:
  [[noreturn]] void lead() const {
    setpgid(0, 0);
    dup2(lifeline_.reader(), STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    char byte = 0;
    while (::read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR) {
    }
    kill(-getpid(), SIGKILL);
    _exit(1);
  }

  Pipe lifeline_;
  pid_t leader_;
};

std::vector<std::string> environment_with(std::vector<std::string> settings) {
  const std::size_t stated = settings.size();
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    const std::string_view name = setting.substr(0, setting.find('=') + 1);
    const auto overrides = [&](const std::string& other) { return other.starts_with(name); };
    if (std::none_of(settings.begin(), settings.begin() + stated, overrides)) settings.emplace_back(setting);
  }
  return settings;
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// The child, or nothing if the program is missing.
std::optional<pid_t> spawn(Command command, const Scratch& scratch, const Group& group, int output) {
  const auto sets_folder = [](const std::string& setting) { return setting.starts_with("TMPDIR="); };
  if (std::ranges::none_of(command.environment, sets_folder)) {
    command.environment.push_back("TMPDIR=" + scratch.folder().string());
  }
  std::vector<std::string> environment = environment_with(std::move(command.environment));
  const std::vector<char*> argv = c_strings(command.argv);
  const std::vector<char*> envp = c_strings(environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addchdir_np(&actions, scratch.folder().c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  posix_spawnattr_setpgroup(&attributes, group.id());
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);

  if (error == ENOENT) return std::nullopt;
  if (error != 0) fail_to(fmt::format("run '{}'", command.argv[0]), error);
  return child;
}

/// Appends what arrives within a moment. False if nothing did.
bool read_some(int descriptor, std::chrono::milliseconds patience, std::string& output) {
  pollfd wanted{descriptor, POLLIN, 0};
  if (poll(&wanted, 1, static_cast<int>(patience.count())) <= 0) return false;
  std::array<char, 1U << 14U> bytes;
  const ssize_t size = ::read(descriptor, bytes.data(), bytes.size());
  if (size <= 0) {
    // All writers are gone, so the program is about to end, or it has closed its output.
    poll(nullptr, 0, std::min<int>(patience.count(), 1));
    return false;
  }
  output.append(bytes.data(), std::min<std::size_t>(size, kMaxOutput - output.size()));
  return true;
}

}  // namespace

std::string Outcome::ending() const {
  if (end == End::TimedOut) return "ran past its time limit";
  if (end == End::Signalled) return fmt::format("was ended by signal {} ({})", status, strsignal(status));
  return fmt::format("exited with status {}", status);
}

std::string Outcome::excerpt(int lines) const {
  constexpr std::size_t kMaxBytes = 4096;
  std::size_t size = 0;
  for (int line = 0; line < lines && size < output.size(); ++line) {
    size = std::min(output.find('\n', size), output.size()) + 1;
  }
  std::string text = output.substr(0, std::min(size, kMaxBytes));
  while (text.ends_with('\n')) text.pop_back();
  return text;
}

std::optional<Outcome> run_if_installed(const Command& command, const Scratch& scratch) {
  using std::chrono::milliseconds;
  const Group group;
  Pipe output;
  const std::optional<pid_t> child = spawn(command, scratch, group, output.writer());
  if (!child) return std::nullopt;
  output.close_writer();

  Outcome outcome;
  const Clock::time_point deadline = Clock::now() + command.time_limit;
  int status = 0;
  pid_t ended = 0;
  while ((ended = waitpid(*child, &status, WNOHANG)) == 0 && Clock::now() < deadline && !is_interrupted()) {
    read_some(output.reader(), milliseconds(50), outcome.output);
  }
  if (ended < 0) fail_to(fmt::format("wait for '{}'", command.argv[0]));
  group.kill_all();
  while (outcome.output.size() < kMaxOutput && read_some(output.reader(), milliseconds(0), outcome.output)) {
  }

  if (ended == 0) {
    kill(*child, SIGKILL);  // It may have left the group.
    wait_for(*child);
    throw_if_interrupted();
    outcome.end = Outcome::End::TimedOut;
  } else if (WIFSIGNALED(status)) {
    outcome.end = Outcome::End::Signalled;
    outcome.status = WTERMSIG(status);
  } else {
    outcome.status = WEXITSTATUS(status);
  }
  return outcome;
}

Outcome run(const Command& command, const Scratch& scratch) {
  std::optional<Outcome> outcome = run_if_installed(command, scratch);
  if (!outcome) {
    throw InputError({}, fmt::format("verify needs the program '{}', which was not found; install {}",
                                     command.argv[0], command.install));
  }
  return std::move(*outcome);
}

}  // namespace polyfuse::verify
