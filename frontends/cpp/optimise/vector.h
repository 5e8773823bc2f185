#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace wholestep::optimise {

using Vector = std::vector<double>;

[[nodiscard]] inline double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

[[nodiscard]] inline double norm(const Vector& a) { return std::sqrt(dot(a, a)); }

[[nodiscard]] inline bool all_finite(const Vector& a) {
  return std::ranges::all_of(a, [](double entry) { return std::isfinite(entry); });
}

/// a + factor * b.
[[nodiscard]] inline Vector add_scaled(Vector a, double factor, const Vector& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += factor * b[i];
  return a;
}

[[nodiscard]] inline Vector difference(Vector a, const Vector& b) { return add_scaled(std::move(a), -1, b); }

[[nodiscard]] inline Vector scaled(double factor, Vector a) {
  for (double& entry : a) entry *= factor;
  return a;
}

/// Entry by entry.
[[nodiscard]] inline Vector product(Vector a, const Vector& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] *= b[i];
  return a;
}

}  // namespace wholestep::optimise
