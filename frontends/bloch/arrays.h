#pragma once

#include <wholestep/array.h>
#include <wholestep/random.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>
#include <vector>

#include "frontends/bloch/structure.h"

// Vectors of parameters and of residuals on the host, and their float64 arrays.

namespace wholestep::bloch {

[[nodiscard]] inline Array as_array(const std::vector<double>& values) { return {{std::ssize(values)}, values}; }

[[nodiscard]] inline Array as_array(const Matrix3& matrix) {
  Array array(DType::float64, {3, 3});
  for (std::size_t i = 0; i < 9; ++i) array.values<double>()[i] = matrix[i / 3][i % 3];
  return array;
}

[[nodiscard]] inline std::vector<double> as_vector(const Array& array) {
  return {array.values<double>().begin(), array.values<double>().end()};
}

[[nodiscard]] inline Matrix3 as_matrix(const Array& array) {
  Matrix3 matrix{};
  for (std::size_t i = 0; i < 9; ++i) matrix[i / 3][i % 3] = array.values<double>()[i];
  return matrix;
}

[[nodiscard]] inline double inner_product(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

[[nodiscard]] inline double norm(std::span<const double> a) { return std::sqrt(inner_product(a, a)); }

[[nodiscard]] inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// a + factor b.
[[nodiscard]] inline std::vector<double> plus(std::vector<double> a, double factor, std::span<const double> b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += factor * b[i];
  return a;
}

/// By the method of Box and Muller. RandomStream::normal has another, and would change what a seed gives.
[[nodiscard]] inline std::vector<double> gaussian_noise(RandomStream& random, std::size_t count) {
  std::vector<double> noise(count);
  for (double& value : noise) {
    const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
    value = radius * std::cos(2 * std::numbers::pi * random.uniform());
  }
  return noise;
}

}  // namespace wholestep::bloch
