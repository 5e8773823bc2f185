#pragma once

#include <algorithm>
#include <cmath>

#include "frontends/bloch/vectors.h"

// More arithmetic of three-dimensional vectors and matrices.

namespace wholestep::bloch {

[[nodiscard]] constexpr Vector3 plus(const Vector3& a, const Vector3& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}

[[nodiscard]] constexpr Matrix3 plus(const Matrix3& a, const Matrix3& b) {
  return {plus(a[0], b[0]), plus(a[1], b[1]), plus(a[2], b[2])};
}

[[nodiscard]] constexpr Vector3 minus(const Vector3& a, const Vector3& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

[[nodiscard]] constexpr Vector3 scaled(double factor, const Vector3& v) {
  return {factor * v[0], factor * v[1], factor * v[2]};
}

[[nodiscard]] constexpr Matrix3 scaled(double factor, const Matrix3& m) {
  return {scaled(factor, m[0]), scaled(factor, m[1]), scaled(factor, m[2])};
}

[[nodiscard]] constexpr Vector3 cross(const Vector3& a, const Vector3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

[[nodiscard]] inline double length(const Vector3& v) { return std::sqrt(dot(v, v)); }

[[nodiscard]] constexpr double determinant(const Matrix3& m) { return dot(m[0], cross(m[1], m[2])); }

[[nodiscard]] constexpr Matrix3 inverse(const Matrix3& m) {
  return scaled(1 / determinant(m), transposed({cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])}));
}

/// a m a'.
[[nodiscard]] constexpr Matrix3 congruent(const Matrix3& a, const Matrix3& m) {
  return times(times(a, m), transposed(a));
}

/// A bound on |m v| / |v|, by Gershgorin's circles. It is tight where m is nearly a rotation.
[[nodiscard]] inline double greatest_stretch(const Matrix3& m) {
  double bound = 0;
  for (const Vector3& row : times(transposed(m), m)) {
    bound = std::max(bound, std::abs(row[0]) + std::abs(row[1]) + std::abs(row[2]));
  }
  return std::sqrt(bound);
}

}  // namespace wholestep::bloch
