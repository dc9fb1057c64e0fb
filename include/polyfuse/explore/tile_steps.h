#pragma once

#include <array>
#include <string>
#include <vector>

#include "polyfuse/analysis/workload_size.h"
#include "polyfuse/spec/spec.h"

// The tiles of the first iterations of a mapping, taken from the relations that its counts come from.

namespace polyfuse {

/// Some of the values of a tile, and their projection onto two ranks.
struct TilePart {
  Count values;
  std::vector<std::array<Range, 2>> rectangles;  ///< Rows, then columns.
  /// If not 1 x 1, the rectangles cover each cell of this size that has one of the values.
  std::array<Index, 2> grain{1, 1};
};

/// The values of one tensor that one step needs. The parts are disjoint.
struct TileFrame {
  std::vector<Range> box;  ///< By rank; empty if the step needs nothing.
  bool is_box = true;      ///< Whether it needs all of that.
  TilePart fresh;          ///< Made or fetched, and by no step before.
  TilePart retained;       ///< Neither made nor fetched, since they are still held.
  TilePart repeated;       ///< Made or fetched again.
  TilePart padding;        ///< Read, though their producer never makes them.
};

struct TensorSteps {
  enum class Role { Input, Fused, Output };

  int tensor = 0;
  Role role = Role::Input;
  int component = 0;          ///< The home of a fused tensor; otherwise what fetches it from its home.
  std::vector<Range> extent;  ///< By rank, over all steps; empty if none needs anything.
  /// The ranks of the rows and the columns: those along which the tile moves. -1 if there are too few.
  std::array<int, 2> ranks{-1, -1};
  std::vector<TileFrame> frames;  ///< Parallel to TileScene::iterations.
};

struct SteppedLoop {
  int number = 0;  ///< Among the mapping's loops, in tree order.
  std::string variable;
  bool is_spatial = false;
};

/// Einsums that are fused under some loops, or one that is fused with none. A step is an iteration of those
/// loops in which anything runs.
struct TileScene {
  std::vector<int> einsums;        ///< Positions in Workload::einsums, in tree order.
  std::vector<SteppedLoop> loops;  ///< Without those of one iteration.
  Count steps;
  std::vector<std::vector<Index>> iterations;  ///< Of the first steps; each is parallel to `loops`.
  std::vector<TensorSteps> tensors;
  int tensors_left_out = 0;
  std::string failure;  ///< If not empty, the limit that cut `tensors` short.
};

struct TileSteps {
  std::vector<TileScene> scenes;  ///< The fused ones first.
  int scenes_left_out = 0;
  std::string failure;  ///< If not empty, the limit that kept it from having scenes.
};

/// The spec must be one that `evaluate` takes.
TileSteps step_through_tiles(const Spec& spec);

}  // namespace polyfuse
