#include "poly/cones.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "poly/block.h"

namespace polyfuse::poly {
namespace {

/// Up to this, a product of two entries, and a sum of eight such products, fit in 128 bits.
constexpr Index kMaxEntry = Index{1} << 58;
/// In the counter's unit of work.
constexpr long kWorkPerCone = 100;

Index entry(Wide value) {
  if (value > kMaxEntry || value < -kMaxEntry) throw Declined{"a determinant is too large"};
  return static_cast<Index>(value);
}

/// sum + a b
Wide add_product(Wide sum, Wide a, Wide b) {
  if (__builtin_mul_overflow(a, b, &a) || __builtin_add_overflow(sum, a, &sum))
    throw Declined{"a vertex is too far out"};
  return sum;
}

/// As many independent inequalities as dimensions, held as the inverse of their matrix: along
/// rays[j] / determinant, inequality j grows by one and the others stay.
struct Cone {
  int dimensions = 0;
  Index determinant = 1;  ///< Positive.
  std::array<Vector, kMaxConeDimensions> rays{};

  /// A normal, as a sum of the cone's normals with these weights over the determinant.
  Vector weights_of(std::span<const Index> normal) const {
    Vector weights{};
    for (int j = 0; j < dimensions; ++j) {
      Wide sum = 0;
      for (int i = 0; i < dimensions; ++i) sum += Wide{entry(normal[i])} * rays[j][i];
      weights[j] = entry(sum);
    }
    return weights;
  }

  /// With the normal of these weights in the place of one inequality.
  Cone with(int replaced, const Vector& weights) const {
    const Index sign = weights[replaced] < 0 ? -1 : 1;
    Cone next{dimensions, sign * weights[replaced]};
    for (int j = 0; j < dimensions; ++j) {
      for (int i = 0; i < dimensions; ++i) {
        const Wide scaled = Wide{weights[replaced]} * rays[j][i] - Wide{weights[j]} * rays[replaced][i];
        next.rays[j][i] = sign * (j == replaced ? rays[j][i] : entry(scaled == 0 ? 0 : scaled / determinant));
      }
    }
    return next;
  }
};

struct Vertex {
  Cone cone;
  std::array<int, kMaxConeDimensions> facets{};  ///< The number of each of the cone's inequalities.
  std::uint64_t facet_set = 0;
  Vector constants{};
};

std::vector<Vertex> corners(const Box& box) {
  const int dimensions = static_cast<int>(box.size());
  std::vector<Vertex> vertices(bit(dimensions));
  for (std::size_t corner = 0; corner < vertices.size(); ++corner) {
    Vertex& vertex = vertices[corner];
    vertex.cone.dimensions = dimensions;
    for (int i = 0; i < dimensions; ++i) {
      const bool at_top = has(corner, i);
      vertex.cone.rays[i][i] = at_top ? -1 : 1;
      vertex.constants[i] = entry(at_top ? box[i].high : -box[i].low);
      vertex.facets[i] = 2 * i + (at_top ? 1 : 0);
      vertex.facet_set |= bit(vertex.facets[i]);
    }
  }
  return vertices;
}

// A vertex on the new facet counts as inside. That loosens each inequality by less than one, and by far more
// than those before it, which keeps the integer points and leaves no vertex with a facet to spare.
std::vector<Vertex> cut(const std::vector<Vertex>& vertices, const Row& row, int facet) {
  std::vector<Vertex> inside;
  std::vector<Vector> weights;
  std::vector<std::uint64_t> outside;
  for (const Vertex& vertex : vertices) {
    const Vector own = vertex.cone.weights_of(row.coefficients);
    Wide slack = Wide{vertex.cone.determinant} * entry(row.constant);
    for (int j = 0; j < vertex.cone.dimensions; ++j) slack -= Wide{own[j]} * vertex.constants[j];
    if (slack < 0) {
      outside.push_back(vertex.facet_set);
    } else {
      inside.push_back(vertex);
      weights.push_back(own);
    }
  }
  // Two vertices share an edge if they differ in one facet.
  for (std::size_t kept = 0; kept < weights.size(); ++kept) {
    for (const std::uint64_t other : outside) {
      const std::uint64_t left = inside[kept].facet_set & ~other;
      if (!std::has_single_bit(left)) continue;
      Vertex crossing = inside[kept];
      int j = 0;
      while (crossing.facets[j] != lowest(left)) ++j;
      crossing.cone = crossing.cone.with(j, weights[kept]);
      crossing.facets[j] = facet;
      crossing.facet_set ^= left | bit(facet);
      crossing.constants[j] = row.constant;
      inside.push_back(crossing);
    }
  }
  return inside;
}

/// Shortens a lattice basis by taking multiples of each vector from the others.
void shorten(std::span<Vector> basis) {
  const auto dot = [&](const Vector& a, const Vector& b) {
    double sum = 0;
    for (std::size_t i = 0; i < basis.size(); ++i)
      sum += static_cast<double>(a[i]) * static_cast<double>(b[i]);
    return sum;
  };
  bool shortened = true;
  for (int sweep = 0; shortened && sweep < 32; ++sweep) {
    shortened = false;
    for (const Vector& along : basis) {
      const double length = dot(along, along);
      for (Vector& other : basis) {
        const double ratio = dot(other, along) / length;
        if (&other == &along || std::abs(ratio) < 0.501) continue;
        const auto multiple = static_cast<Index>(ratio + (ratio < 0 ? -0.5 : 0.5));
        for (std::size_t i = 0; i < basis.size(); ++i) other[i] = entry(other[i] - Wide{multiple} * along[i]);
        shortened = true;
      }
    }
  }
}

/// The weights of an integer normal: not all zero or negative, and none above half the determinant.
/// Small ones make few cones, but any such would give the right count.
Vector short_normal(const Cone& cone) {
  std::array<Vector, kMaxConeDimensions> basis{};
  for (int i = 0; i < cone.dimensions; ++i) {
    for (int j = 0; j < cone.dimensions; ++j) basis[i][j] = cone.rays[j][i];
  }
  shorten(std::span(basis).first(cone.dimensions));
  Vector best{};
  Index least = 0;
  for (Vector& weights : std::span(basis).first(cone.dimensions)) {
    Index size = 0;
    for (Index& weight : weights) {
      weight -= cone.determinant * floor_divide(2 * weight + cone.determinant, 2 * cone.determinant);
      size += std::abs(weight);
    }
    if (size != 0 && (least == 0 || size < least)) {
      least = size;
      best = weights;
    }
  }
  if (*std::max_element(best.begin(), best.end()) <= 0) {
    for (Index& weight : best) weight = -weight;
  }
  return best;
}

/// Splits the cone of one vertex. Splitting its normals, not its rays, leaves over only cones that hold a
/// line, whose generating function is zero.
class Splitter {
 public:
  /// Each normal's value at the vertex, times the vertex's determinant.
  using Levels = std::array<Wide, kMaxConeDimensions>;

  Splitter(ConeSum& sum, Index scale, long& work, long budget)
      : sum_(sum), scale_(scale), work_(work), budget_(budget) {}

  void split(const Cone& cone, Levels levels, bool negative) {
    work_ += kWorkPerCone;
    if (work_ > budget_) throw Declined{"too many cones"};
    if (cone.determinant == 1) {
      if (scale_ != 1) {
        for (Wide& level : levels) level = level / scale_ + (level % scale_ > 0 ? 1 : 0);
      }
      return sum_.add(negative, cone.rays, levels);
    }
    const Vector weights = short_normal(cone);
    Wide level = 0;
    for (int j = 0; j < cone.dimensions; ++j) level = add_product(level, weights[j], levels[j]);
    for (int j = 0; j < cone.dimensions; ++j) {
      if (weights[j] == 0) continue;
      Levels next = levels;
      next[j] = level / cone.determinant;
      split(cone.with(j, weights), next, negative != (weights[j] < 0));
    }
  }

 private:
  ConeSum& sum_;
  Index scale_;
  long& work_;
  long budget_;
};

}  // namespace

std::optional<Count> count_by_cones(const Box& box, std::span<const Row> rows, long& work, long budget) {
  const int dimensions = static_cast<int>(box.size());
  if (dimensions > kMaxConeDimensions || 2 * box.size() + rows.size() > 64) return std::nullopt;
  int bits = 0;
  for (const Span& span : box)
    bits += static_cast<int>(std::bit_width(static_cast<std::uint64_t>(span.high - span.low + 1)));
  try {
    ConeSum sum(dimensions, bits);
    std::vector<Vertex> vertices = corners(box);
    int facet = 2 * dimensions;
    for (const Row& row : rows) {
      work += std::ssize(vertices) * (10 + std::ssize(vertices) / 32);
      if (work > budget) return std::nullopt;
      vertices = cut(vertices, row, facet++);
    }
    for (const Vertex& vertex : vertices) {
      Splitter::Levels levels{};
      for (int j = 0; j < dimensions; ++j) levels[j] = -Wide{vertex.constants[j]} * vertex.cone.determinant;
      Splitter(sum, vertex.cone.determinant, work, budget).split(vertex.cone, levels, false);
    }
    return sum.points();
  } catch (const Declined&) {
    return std::nullopt;
  }
}

}  // namespace polyfuse::poly
