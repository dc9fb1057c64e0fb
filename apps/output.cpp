#include "output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "polyfuse/spec/error.h"

namespace polyfuse::app {
namespace {

constexpr int kMostLinks = 40;

[[noreturn]] void fail(const std::string& target, int error) {
  throw InputError({}, "polyfuse: cannot write " + target + ": " + std::strerror(error));
}

/// Returns 0 or an errno value, as do the next two.
int write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) text.remove_prefix(written);
  }
  return 0;
}

int write_and_close(int descriptor, std::string_view text) {
  if (descriptor < 0) return errno;
  const int error = write_all(descriptor, text);
  return ::close(descriptor) != 0 && error == 0 ? errno : error;
}

int replace(std::filesystem::path path, std::string_view text, mode_t mode) {
  // Replace what a link points to, not the link.
  std::error_code ignored;
  for (int links = 0; links < kMostLinks && std::filesystem::is_symlink(path, ignored); ++links) {
    path = path.parent_path() / std::filesystem::read_symlink(path, ignored);
  }
  std::string draft = (path.parent_path() / ".polyfuse-XXXXXX").string();
  const int descriptor = ::mkstemp(draft.data());
  if (descriptor < 0) return errno;
  ::fchmod(descriptor, mode);  // Some file systems have no modes; that is no reason to fail.
  int error = write_and_close(descriptor, text);
  if (error == 0 && ::rename(draft.c_str(), path.c_str()) != 0) error = errno;
  if (error != 0) ::unlink(draft.c_str());
  return error;
}

mode_t mode_of_new_files() {
  const mode_t mask = ::umask(0);
  ::umask(mask);
  return 0666U & ~mask;
}

/// Whether the path stands for a file that is already open, and so must not be replaced by another.
bool names_descriptor(const std::string& path) {
  return path == "/dev/stderr" || path.starts_with("/dev/fd/") || path.starts_with("/proc/");
}

}  // namespace

void write_standard_output(std::string_view text) {
  if (const int error = write_all(STDOUT_FILENO, text)) fail("to standard output", error);
}

void write_file(const std::string& path, std::string_view text) {
  if (path == "-" || path == "/dev/stdout") return write_standard_output(text);
  struct stat existing {};
  int error = 0;
  if (::stat(path.c_str(), &existing) != 0) {
    error = errno == ENOENT ? replace(path, text, mode_of_new_files()) : errno;
  } else if (!S_ISREG(existing.st_mode) || names_descriptor(path)) {
    error = write_and_close(::open(path.c_str(), O_WRONLY | O_APPEND), text);
  } else {
    error = ::access(path.c_str(), W_OK) == 0 ? replace(path, text, existing.st_mode & 0777U) : errno;
  }
  if (error != 0) fail("'" + path + "'", error);
}

void refuse_to_overwrite(const std::string& path, const std::vector<std::string>& inputs) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return;
  for (const std::string& input : inputs) {
    if (std::filesystem::equivalent(path, input, ignored)) {
      throw InputError({}, "polyfuse: -o would overwrite the input '" + input + "'; name another file");
    }
  }
}

}  // namespace polyfuse::app
