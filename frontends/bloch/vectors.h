#pragma once

#include <array>

// Three-dimensional vectors and matrices, for set-up on the host.

namespace wholestep::bloch {

using Vector3 = std::array<double, 3>;
/// By rows.
using Matrix3 = std::array<Vector3, 3>;
using Miller = std::array<int, 3>;

inline constexpr Matrix3 identity3{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

template <class A, class B>
[[nodiscard]] constexpr double dot(const std::array<A, 3>& a, const std::array<B, 3>& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

template <class T>
[[nodiscard]] constexpr Vector3 times(const Matrix3& m, const std::array<T, 3>& v) {
  return {dot(m[0], v), dot(m[1], v), dot(m[2], v)};
}

[[nodiscard]] constexpr Matrix3 transposed(const Matrix3& m) {
  return {{{m[0][0], m[1][0], m[2][0]}, {m[0][1], m[1][1], m[2][1]}, {m[0][2], m[1][2], m[2][2]}}};
}

[[nodiscard]] constexpr Matrix3 times(const Matrix3& a, const Matrix3& b) {
  const Matrix3 columns = transposed(b);
  return {times(columns, a[0]), times(columns, a[1]), times(columns, a[2])};
}

}  // namespace wholestep::bloch
