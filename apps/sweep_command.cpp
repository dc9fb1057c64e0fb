#include "sweep_command.h"

#include <fmt/format.h>

#include <charconv>
#include <csignal>

#include "arguments.h"
#include "polyfuse/driver/output.h"
#include "polyfuse/report/page.h"
#include "progress_bar.h"
#include "sweep_file.h"

namespace polyfuse::app {
namespace {

constexpr std::size_t kMostUnwrittenBytes = 256U << 10U;

volatile std::sig_atomic_t interruption = 0;

bool is_sweep_interrupted() {
  return interruption != 0;
}

/// A second signal ends the program at once. One that is ignored, as under `nohup ... &`, stays so.
void catch_interruptions() {
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction action {};
    if (::sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) continue;
    action.sa_handler = [](int caught) { interruption = caught; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    ::sigaction(signal, &action, nullptr);
  }
}

struct Shard {
  std::uint32_t number = 0;  ///< From 1.
  std::uint32_t count = 0;

  /// The first of `points` that belongs to a later shard than the given one.
  std::uint64_t end_of(std::uint64_t shard, std::uint64_t points) const {
    return points / count * shard + points % count * shard / count;
  }
};

Shard parse_shard(const std::string& text) {
  Shard shard;
  const char* const end = text.data() + text.size();
  const char* const slash = std::from_chars(text.data(), end, shard.number).ptr;
  if (*slash != '/' || std::from_chars(slash + 1, end, shard.count).ptr != end || shard.number < 1 ||
      shard.number > shard.count) {
    refuse("--shard takes I/N with I from 1 to N, not '" + text + "'");
  }
  return shard;
}

RowFormat choose_format(const Arguments& arguments) {
  const std::optional<std::string>& name = arguments.sweep.format;
  if (name && name != "csv" && name != "jsonl")
    refuse("unknown format '" + *name + "'" + suggestion(*name, {"csv", "jsonl"}));
  if (arguments.json && name == "csv") refuse("--json writes lines of JSON; leave out --format csv");
  if (arguments.json) return RowFormat::Reports;
  return (name ? name == "jsonl" : arguments.output.value_or("").ends_with(".jsonl")) ? RowFormat::JsonLines
                                                                                      : RowFormat::Csv;
}

SweepRequest make_request(const Arguments& arguments) {
  const SweepArguments& options = arguments.sweep;
  if (options.points == "") refuse("--points is empty");
  SweepRequest request{.paths = arguments.files,
                       .settings = arguments.settings,
                       .points_file = options.points.value_or(""),
                       .pareto = options.pareto};
  for (const std::string& text : options.vary) {
    const Setting axis = split_at_equals(text, "--vary takes NAME=VALUES");
    request.axes.push_back({axis.name, axis.value});
  }
  if (options.where.size() == 1) request.where = options.where[0];
  if (options.where.size() > 1) request.where = fmt::format("({})", fmt::join(options.where, ") and ("));
  return request;
}

/// Says what a reader of the rows could miss.
class Tally {
 public:
  void add(const SweepRow& row) {
    ++rows_;
    if (row.is_wrong) add_wrong(row);
  }
  void add_wrong(const SweepRow& row) {
    if (wrong_++ == 0) first_ = fmt::format("point {}: {}", row.point, row.reason);
  }
  std::vector<std::string> warnings(bool expects_rows, bool is_front, std::uint64_t points) const {
    if (is_front && wrong_ > 0) {
      return {fmt::format("polyfuse: {} of {} points could not be evaluated for the front; the first is {}",
                          wrong_, points, first_)};
    }
    if (rows_ == 0 && expects_rows) return {"polyfuse: no point became a row"};
    if (wrong_ == 0) return {};
    return {fmt::format("polyfuse: {} of {} rows could not be evaluated; the first is {}", wrong_, rows_,
                        first_)};
  }

 private:
  std::uint64_t rows_ = 0;
  std::uint64_t wrong_ = 0;
  std::string first_;
};

/// Returns false if it is interrupted.
bool write_page(const Arguments& arguments, const Sweep& sweep, SweepOutliner& outliner) {
  ProgressBar bar(0);
  const std::optional<SweepOutline> outline =
      outliner.finish({.jobs = arguments.sweep.jobs,
                       .cancelled = is_sweep_interrupted,
                       .progress = [&](std::uint64_t done, std::uint64_t total) { bar.show(done, total); }});
  if (outline) write_file(arguments.html.value(), sweep_page(sweep, *outline, page_caption(arguments)));
  return outline.has_value();
}

}  // namespace

void run_sweep(const Arguments& arguments, void (*warn)(const std::vector<std::string>&)) {
  const SweepArguments& options = arguments.sweep;
  const RowFormat format = choose_format(arguments);
  const Shard shard = parse_shard(options.shard);
  const Sweep sweep(make_request(arguments));
  const std::string path = arguments.output.value_or("-");
  std::vector<std::string> inputs = sweep.files();
  if (options.points) inputs.push_back(*options.points);
  for (const std::string& written : SweepFile::written_paths(path)) refuse_to_overwrite(written, inputs);
  if (arguments.html) refuse_to_overwrite(*arguments.html, inputs, "--html");

  const RowPrinter printer(sweep, format);
  const std::uint64_t first = shard.end_of(shard.number - 1, sweep.size());
  SweepRun how{.first = first, .end = shard.end_of(shard.number, sweep.size()), .jobs = options.jobs};
  printer.prepare(how);
  SweepOutliner outliner(sweep, how);
  const char* format_option = format == RowFormat::Csv ? "--format csv"
                              : arguments.json         ? "--json"
                                                       : "--format jsonl";
  SweepFile file(path, sweep, printer,
                 fmt::format("{} --shard {}/{}", format_option, shard.number, shard.count));
  options.resume ? file.resume(how, !options.pareto.empty(), !options.where.empty()) : file.start();

  ProgressBar bar(how.first - first - how.earlier_front.size());
  std::string unwritten;
  const auto flush = [&] {
    if (unwritten.empty()) return;
    if (file.is_terminal()) bar.erase();
    file.write(unwritten);
    unwritten.clear();
  };
  how.cancelled = is_sweep_interrupted;
  how.progress = [&](std::uint64_t done, std::uint64_t total) {
    flush();
    bar.show(done, total);
  };
  how.warn = [&](const std::string& warning) {
    bar.erase();
    warn({warning});
  };
  how.checkpoint = [&](std::uint64_t next, const std::vector<std::uint64_t>& front) {
    file.save_front(next, front);
  };
  Tally tally;
  how.left_out = [&](const SweepRow& row) { tally.add_wrong(row); };
  if (arguments.html) outliner.watch(how);
  catch_interruptions();
  const bool is_done = sweep.run(how, [&](const std::vector<SweepRow>& rows) {
    for (const SweepRow& row : rows) {
      printer.print(row, unwritten);
      tally.add(row);
    }
    if (unwritten.size() > kMostUnwrittenBytes) flush();
  });
  flush();
  file.close(is_done);
  bar.erase();
  if (is_done && (!arguments.html || write_page(arguments, sweep, outliner)))
    return warn(tally.warnings(how.first == first && how.first < how.end, !options.pareto.empty(),
                               how.end - how.first));
  if (file.can_resume())
    std::fputs("polyfuse: interrupted; the same command with --resume finishes the file\n", stderr);
  std::raise(interruption);
}

}  // namespace polyfuse::app
