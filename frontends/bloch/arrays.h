#pragma once

#include <wholestep/array.h>

#include <vector>

#include "frontends/bloch/structure.h"

// To and from float64 arrays.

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

}  // namespace wholestep::bloch
