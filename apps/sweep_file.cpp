#include "sweep_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <iterator>
#include <sstream>
#include <utility>

#include "polyfuse/driver/output.h"

namespace polyfuse::app {
namespace {

// A record is this line, one of options, one for a front, and the sweep's fingerprint.
constexpr std::string_view kRecordHeading = "polyfuse sweep record 1";

}  // namespace

SweepFile::SweepFile(std::string path, const Sweep& sweep, const RowPrinter& printer, std::string options)
    : path_(std::move(path)), sweep_(sweep), printer_(printer), options_(std::move(options)) {
  const bool is_standard = path_ == "-" || path_ == "/dev/stdout";
  is_new_ = ::access(path_.c_str(), F_OK) != 0;
  descriptor_ =
      is_standard ? ::dup(STDOUT_FILENO) : ::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0666);
  struct stat file {};
  check(descriptor_ >= 0 && ::fstat(descriptor_, &file) == 0);
  is_regular_ = !is_standard && S_ISREG(file.st_mode) && !names_descriptor(path_);
  // Some file systems have no locks; that is no reason to fail.
  if (is_regular_ && ::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError({},
                     "polyfuse: another sweep is writing '" + path_ + "'; give each shard a file of its own");
  }
}

SweepFile::~SweepFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

bool SweepFile::is_terminal() const {
  return ::isatty(descriptor_) != 0;
}

void SweepFile::start() {
  if (is_regular_) cut(0);
  write(printer_.header());
}

void SweepFile::resume(SweepRun& how, bool is_front, bool has_gaps) {
  if (!is_regular_) throw InputError({}, "polyfuse: --resume finishes a regular file; give -o FILE");
  const bool is_empty = ::lseek(descriptor_, 0, SEEK_END) == 0;
  if (is_new_ || (is_empty && ::access(record_path(path_).c_str(), F_OK) != 0)) return start();
  read_record(how);
  if (is_front) return start();
  keep_rows(how, has_gaps);
}

void SweepFile::read_record(SweepRun& how) {
  std::ifstream file(record_path(path_), std::ios::binary);
  if (!file) refuse("there is no '" + record_path(path_) + "' to tell which sweep wrote it");
  std::string heading;
  std::string options;
  std::getline(std::getline(std::getline(file, heading), options), front_);
  if (!file || heading != kRecordHeading)
    refuse("'" + record_path(path_) + "' is not a record that this polyfuse reads");
  if (options != options_) refuse(fmt::format("it was written with {}, not with {}", options, options_));
  if (const auto changed = sweep_.difference(std::string(std::istreambuf_iterator(file), {})))
    refuse(*changed + " has changed");
  std::istringstream numbers(front_);
  if (std::uint64_t next = 0; numbers >> next) how.first = next;
  how.earlier_front.assign(std::istream_iterator<std::uint64_t>(numbers), {});
}

/// A last line without its line break is torn. The one before it is made again, in case the file was edited.
void SweepFile::keep_rows(SweepRun& how, bool has_gaps) {
  std::ifstream file(path_, std::ios::binary);
  check(file.is_open());
  std::uint64_t bytes = 0;
  std::string last;
  std::uint64_t number = 1;
  for (std::string line; std::getline(file, line) && !file.eof(); ++number) {
    line += '\n';
    bytes += line.size();
    if (number == 1 && line == printer_.header()) continue;
    const std::optional<std::uint64_t> point = printer_.point_of(line);
    const bool is_next = point && *point < how.end && (has_gaps ? *point >= how.first : *point == how.first);
    if (!is_next || line.find('\0') != std::string::npos || (number == 1 && !printer_.header().empty())) {
      refuse(fmt::format("its line {} is not what the sweep wrote there", number));
    }
    how.first = point.value_or(0) + 1;
    last = std::move(line);
  }
  check(!file.bad());
  if (!last.empty()) {
    std::string again;
    sweep_.run({.first = how.first - 1, .end = how.first, .report = how.report},
               [&](const std::vector<SweepRow>& rows) { printer_.print(rows.front(), again); });
    if (again != last) refuse(fmt::format("its line {} is not what the sweep gives now", number - 1));
  }
  if (bytes == 0) return start();
  cut(bytes);
}

void SweepFile::write(std::string_view rows) {
  record();
  if (const int error = write_all(descriptor_, rows)) {
    errno = error;
    check(false);
  }
}

void SweepFile::save_front(std::uint64_t next, const std::vector<std::uint64_t>& front) {
  front_ = fmt::format("{} {}", next, fmt::join(front, " "));
  record();
}

void SweepFile::close() {
  check(::close(std::exchange(descriptor_, -1)) == 0);
}

void SweepFile::record() {
  if (!is_regular_) return;
  std::string text = fmt::format("{}\n{}\n{}\n{}", kRecordHeading, options_, front_, sweep_.fingerprint());
  if (text == recorded_) return;
  write_file(record_path(path_), text);
  recorded_ = std::move(text);
}

void SweepFile::cut(std::uint64_t bytes) {
  check(::ftruncate(descriptor_, static_cast<off_t>(bytes)) == 0);
}

void SweepFile::check(bool is_done) const {
  if (is_done) return;
  const std::string cause = std::strerror(errno);
  throw InputError({}, "polyfuse: cannot write " + (path_ == "-" ? "to standard output" : "'" + path_ + "'") +
                           ": " + cause);
}

void SweepFile::refuse(const std::string& cause) const {
  throw InputError(
      {}, fmt::format("polyfuse: cannot resume '{}': {}; leave out --resume to start again", path_, cause));
}

}  // namespace polyfuse::app
