#include "poly/rectangles.h"

#include <isl/point.h>
#include <isl/val.h>

#include <map>

#include "poly/affine.h"

namespace polyfuse::poly {
namespace {

using Rectangle = std::array<Span, 2>;

constexpr Axes kPlane = before(2);
constexpr Index kMostCells = 2048;

Index length_of(Span span) {
  return span.high - span.low + 1;
}

void widen(Span& span, Span other) {
  span = {std::min(span.low, other.low), std::max(span.high, other.high)};
}

bool add_if_rectangle(const Relation& piece, std::vector<Rectangle>& rectangles) {
  const std::vector<Span> box = box_around(piece, 2);
  if (piece.count() != Count(length_of(box[0])) * length_of(box[1])) return false;
  rectangles.push_back({box[0], box[1]});
  return true;
}

Set whole_set(const Product& term) {
  Factor product;
  for (const Factor& factor : term.factors()) product = product.times(factor);
  return product.region().set();
}

/// Whether the term is a rectangle, or isl holds it as a union of some.
bool add_as_rectangles(const Product& term, std::vector<Rectangle>& rectangles) {
  if (add_if_rectangle(Relation(term), rectangles)) return true;
  const Handle<isl_basic_set_list> pieces(isl_set_get_basic_set_list(whole_set(term).get()));
  for (int place = 0; place < checked(isl_basic_set_list_size(pieces.get())); ++place) {
    const Region piece(0, kPlane,
                       Set(isl_set_from_basic_set(isl_basic_set_list_get_at(pieces.get(), place))));
    if (piece.is_empty()) continue;
    Factors factors;
    factors.emplace_back(piece);
    if (!add_if_rectangle(Relation(Product(std::move(factors))), rectangles)) return false;
  }
  return true;
}

std::vector<std::array<Index, 2>> points_of(const Relation& plane) {
  using Points = std::vector<Handle<isl_point>>;
  Points found;
  const auto keep = [](isl_point* point, void* all) {
    static_cast<Points*>(all)->emplace_back(point);
    return isl_stat_ok;
  };
  for (const Product& term : plane.terms())
    checked(isl_set_foreach_point(whole_set(term).get(), keep, &found));
  std::vector<std::array<Index, 2>> points;
  points.reserve(found.size());
  for (const auto& point : found) {
    const auto at = [&](int axis) {
      return to_index(Val(isl_point_get_coordinate_val(point.get(), isl_dim_set, axis)));
    };
    points.push_back({at(0), at(1)});
  }
  std::ranges::sort(points);
  return points;
}

/// Joins neighbours in a row, and then equal runs of neighbouring rows.
std::vector<Rectangle> joined_cells(const std::vector<std::array<Index, 2>>& cells) {
  std::vector<Rectangle> rectangles;
  std::map<std::pair<Index, Index>, std::size_t> last_with_columns;
  for (std::size_t next = 0; next < cells.size();) {
    const Index row = cells[next][0];
    Span columns{cells[next][1], cells[next][1]};
    for (++next; next < cells.size() && cells[next] == std::array{row, columns.high + 1}; ++next)
      ++columns.high;
    const auto [above, is_first] = last_with_columns.try_emplace({columns.low, columns.high});
    if (!is_first && rectangles[above->second][0].high == row - 1) {
      rectangles[above->second][0].high = row;
    } else {
      above->second = rectangles.size();
      rectangles.push_back({Span{row, row}, columns});
    }
  }
  return rectangles;
}

Mosaic rasterized(const Relation& plane) {
  const std::vector<Span> box = box_around(plane, 2);
  Mosaic mosaic;
  const auto cells = [&](int axis) { return ceil_divide(length_of(box[axis]), mosaic.grain[axis]); };
  while (cells(0) > kMostCells / cells(1)) mosaic.grain[cells(0) > cells(1) ? 0 : 1] *= 2;

  Projection cell_of;
  for (int axis = 0; axis < 2; ++axis) {
    const IndexExpression offset{.constant = -box[axis].low, .terms = {{axis, 1}}};
    cell_of.push_back({.quotients = {{1, offset, mosaic.grain[axis]}}});
  }
  mosaic.rectangles = joined_cells(points_of(plane.image(cell_of, 0)));
  for (Rectangle& rectangle : mosaic.rectangles) {
    for (int axis = 0; axis < 2; ++axis) {
      const auto start = [&](Index cell) { return box[axis].low + cell * mosaic.grain[axis]; };
      Span& side = rectangle[axis];
      side = {start(side.low), std::min(start(side.high + 1) - 1, box[axis].high)};
    }
  }
  return mosaic;
}

}  // namespace

std::vector<Span> box_around(const Relation& set, int axes) {
  std::vector<Span> box(axes, {kIndexLimit, -kIndexLimit});
  for (const Product& term : set.terms()) {
    for (const Factor& factor : term.factors()) {
      for (const int axis : Members(factor.axes())) {
        if (factor.line() == nullptr) {
          widen(box[axis], factor.region().range(axis));
        } else {
          for (const Block& block : factor.line()->blocks()) widen(box[axis], block.hull());
        }
      }
    }
  }
  return box;
}

Mosaic mosaic_of(const Relation& plane) {
  Mosaic mosaic;
  for (const Product& term : plane.terms()) {
    if (!add_as_rectangles(term, mosaic.rectangles)) return rasterized(plane);
  }
  return mosaic;
}

}  // namespace polyfuse::poly
