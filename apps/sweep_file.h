#pragma once

#include <string>
#include <string_view>

#include "polyfuse/report/sweep_rows.h"

namespace polyfuse::app {

/// Where the rows of a sweep go. A regular file grows in place, and `FILE.resume` beside it records the
/// inputs before any row that depends on them is written. So the two can be trusted after a kill at any
/// moment. All functions throw InputError.
class SweepFile {
 public:
  /// `path` may be `-`. `options` are those that shape the rows and that the sweep does not know.
  SweepFile(std::string path, const Sweep& sweep, const RowPrinter& printer, std::string options);
  SweepFile(const SweepFile&) = delete;
  SweepFile& operator=(const SweepFile&) = delete;
  ~SweepFile();

  static std::string record_path(const std::string& path) { return path + ".resume"; }
  bool can_resume() const { return is_regular_; }
  bool is_terminal() const;

  void start();
  /// Keeps what an earlier run has finished, and narrows `how` to the rest. It starts if there is nothing.
  void resume(SweepRun& how, bool is_front, bool has_gaps);

  void write(std::string_view rows);
  void save_front(std::uint64_t next, const std::vector<std::uint64_t>& front);
  void close();

 private:
  void record();
  void read_record(SweepRun& how);
  void keep_rows(SweepRun& how, bool has_gaps);
  void cut(std::uint64_t bytes);
  void check(bool is_done) const;
  [[noreturn]] void refuse(const std::string& cause) const;

  std::string path_;
  const Sweep& sweep_;
  const RowPrinter& printer_;
  std::string options_;
  int descriptor_ = -1;
  bool is_new_ = false;
  bool is_regular_ = false;
  std::string front_;     ///< The next point, and the front of those before it.
  std::string recorded_;  ///< What the record has now.
};

}  // namespace polyfuse::app
