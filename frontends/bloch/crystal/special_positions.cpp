#include "frontends/bloch/crystal/special_positions.h"

#include <functional>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/overlaps.h"
#include "frontends/bloch/crystal/symmetry.h"

namespace wholestep::bloch {
namespace {

/// Of an operator, and the way from a point to its image.
using IsNear = std::function<bool(const SymmetryOperator& op, const Vector3& gap)>;

bool is_whole(double value) { return std::abs(value - std::round(value)) < 1e-7; }

/// How far a coordinate may be from the number that was meant. Files pad with zeros, so those do not count as digits,
/// and they cut 2/3 off as 0.666, which is two thirds of the last place.
double rounding_error(double coordinate) {
  if (is_whole(8 * coordinate)) return 0;
  for (const double place : {1e-2, 1e-3, 1e-4}) {
    if (is_whole(coordinate / place)) return 0.7 * place;
  }
  return 0;
}

bool is_within_rounding(const Matrix3& rotation, const Vector3& gap, const Vector3& errors) {
  for (int i = 0; i < 3; ++i) {
    double allowed = 1e-9;
    for (int j = 0; j < 3; ++j) allowed += std::abs(rotation[i][j] - identity3[i][j]) * errors[j];
    if (std::abs(gap[i]) > allowed) return false;
  }
  return true;
}

/// The mean of the images that are near x. Moving there may bring others near, so it is done until nothing moves.
Vector3 centre_of_images(Operators group, Vector3 x, const IsNear& is_near) {
  constexpr int most_rounds = 50;
  for (int round = 0; round < most_rounds; ++round) {
    Vector3 total{};
    int count = 0;
    for (const SymmetryOperator& op : group) {
      const Vector3 gap = shortest_way(x, image(op, x));
      if (!is_near(op, gap)) continue;
      total = plus(total, gap);
      ++count;
    }
    if (length(total) < 1e-13) break;
    x = plus(x, scaled(1.0 / count, total));
  }
  return x;
}

}  // namespace

Vector3 unrounded_position(const Structure& structure, const Site& site) {
  const Vector3& stated = site.position;
  const Vector3 errors{rounding_error(stated[0]), rounding_error(stated[1]), rounding_error(stated[2])};
  const Vector3 exact = centre_of_images(structure.operators, stated, [&](const auto& op, const Vector3& gap) {
    return same_place(gap, {}) || is_within_rounding(op.rotation, gap, errors);
  });
  // Six decimals are as many as a refined structure is written with.
  return length(minus(exact, stated)) < 1e-6 ? stated : exact;
}

std::optional<Vector3> implied_position(const Structure& structure, const Site& site) {
  constexpr double reach = 0.1;
  const Matrix3 basis = direct_basis(structure.cell);
  const Vector3 centre = centre_of_images(structure.operators, site.position, [&](const auto&, const Vector3& gap) {
    return length(times(basis, gap)) < 2 * reach;
  });
  const double images = static_cast<double>(stabiliser(structure.operators, centre).size()) /
                        stabiliser(structure.operators, site.position).size();
  return images > 1 && images * site.occupancy > overfull ? std::optional(centre) : std::nullopt;
}

}  // namespace wholestep::bloch
