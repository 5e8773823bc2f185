#pragma once

#include <algorithm>
#include <cmath>
#include <gemmi/math.hpp>

#include "frontends/bloch/structure.h"

// gemmi's arithmetic in three dimensions, on the plain arrays that public headers show. It sums from left to right on
// every machine, whereas the order of Eigen's sums depends on the vector instructions.

namespace wholestep::bloch {

[[nodiscard]] inline gemmi::Vec3 to_gemmi(const Miller& h) { return gemmi::Vec3(h); }
[[nodiscard]] inline gemmi::Vec3 to_gemmi(const Vector3& v) { return {v[0], v[1], v[2]}; }
[[nodiscard]] inline gemmi::Mat33 to_gemmi(const Matrix3& m) {
  return {m[0][0], m[0][1], m[0][2], m[1][0], m[1][1], m[1][2], m[2][0], m[2][1], m[2][2]};
}
[[nodiscard]] inline Vector3 plain(const gemmi::Vec3& v) { return {v.x, v.y, v.z}; }
[[nodiscard]] inline Matrix3 plain(const gemmi::Mat33& m) {
  return {plain(m.row_copy(0)), plain(m.row_copy(1)), plain(m.row_copy(2))};
}

[[nodiscard]] inline Vector3 plus(const Vector3& a, const Vector3& b) { return plain(to_gemmi(a) + to_gemmi(b)); }
[[nodiscard]] inline Vector3 minus(const Vector3& a, const Vector3& b) { return plain(to_gemmi(a) - to_gemmi(b)); }
[[nodiscard]] inline Vector3 scaled(double factor, const Vector3& v) { return plain(factor * to_gemmi(v)); }
[[nodiscard]] inline double length(const Vector3& v) { return to_gemmi(v).length(); }
[[nodiscard]] double dot(const auto& a, const auto& b) { return to_gemmi(a).dot(to_gemmi(b)); }

[[nodiscard]] inline Matrix3 plus(const Matrix3& a, const Matrix3& b) { return plain(to_gemmi(a) + to_gemmi(b)); }
[[nodiscard]] inline Matrix3 transposed(const Matrix3& m) { return plain(to_gemmi(m).transpose()); }
[[nodiscard]] inline Matrix3 inverse(const Matrix3& m) { return plain(to_gemmi(m).inverse()); }
[[nodiscard]] inline double determinant(const Matrix3& m) { return to_gemmi(m).determinant(); }
[[nodiscard]] inline double trace(const Matrix3& m) { return to_gemmi(m).trace(); }

[[nodiscard]] inline Matrix3 scaled(double factor, const Matrix3& m) {
  return plain(to_gemmi(m).multiply_by_diagonal({factor, factor, factor}));
}

/// With a vector, a Miller triple or another matrix.
[[nodiscard]] auto times(const Matrix3& m, const auto& other) { return plain(to_gemmi(m).multiply(to_gemmi(other))); }

/// a m a'.
[[nodiscard]] inline Matrix3 congruent(const Matrix3& a, const Matrix3& m) { return times(times(a, m), transposed(a)); }

/// A bound on |m v| / |v|, by Gershgorin's circles. It is tight where m is nearly a rotation.
[[nodiscard]] inline double greatest_stretch(const Matrix3& m) {
  double bound = 0;
  for (const Vector3& row : times(transposed(m), m)) {
    bound = std::max(bound, std::abs(row[0]) + std::abs(row[1]) + std::abs(row[2]));
  }
  return std::sqrt(bound);
}

}  // namespace wholestep::bloch
