#pragma once

#include <wholestep/array.h>

#include <cmath>
#include <numeric>
#include <span>
#include <vector>

// Vectors of parameters and of residuals, on the host.

namespace wholestep::bloch {

[[nodiscard]] inline double inner_product(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

[[nodiscard]] inline double norm(std::span<const double> a) { return std::sqrt(inner_product(a, a)); }

/// a + factor b.
[[nodiscard]] inline std::vector<double> plus(std::vector<double> a, double factor, std::span<const double> b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += factor * b[i];
  return a;
}

[[nodiscard]] inline Array as_array(const std::vector<double>& values) { return {{std::ssize(values)}, values}; }

[[nodiscard]] inline std::vector<double> as_vector(const Array& array) {
  return {array.values<double>().begin(), array.values<double>().end()};
}

}  // namespace wholestep::bloch
