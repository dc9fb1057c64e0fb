#pragma once

#include "arguments.h"
#include "polyfuse/report/sweep_rows.h"

// What the options of `sweep` mean. The functions that read them throw InputError.

namespace polyfuse::app {

struct Shard {
  std::uint32_t number = 0;  ///< From 1.
  std::uint32_t count = 0;

  /// The first of `points` that belongs to a later shard than the given one.
  std::uint64_t end_of(std::uint64_t shard, std::uint64_t points) const {
    return points / count * shard + points % count * shard / count;
  }
};

Shard parse_shard(const std::string& text);
RowFormat choose_format(const Arguments& arguments);
SweepRequest make_request(const Arguments& arguments);

/// The options that shape the rows and that a Sweep does not know, in one spelling.
std::string row_options(RowFormat format, Shard shard);

}  // namespace polyfuse::app
