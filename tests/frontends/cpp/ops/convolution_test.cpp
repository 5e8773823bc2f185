#include <doctest/doctest.h>

#include <complex>

#include "tests/support/graphs.h"

namespace wholestep::testing {
namespace {

/// The defining sum for two matrices, by spreading each product to its place.
Tensor convolution_by_loops(const Tensor& x, const Tensor& kernel, Convolution mode, bool correlates) {
  const Array a = x.array().astype(DType::complex128);
  const Array b = kernel.array().astype(DType::complex128);
  Shape shape = a.shape();
  Shape start(2);
  for (const int axis : {0, 1}) {
    const auto [shorter, longer] = std::minmax(a.shape()[axis], b.shape()[axis]);
    start[axis] = mode == Convolution::full ? 0 : mode == Convolution::valid ? shorter - 1 : (b.shape()[axis] - 1) / 2;
    if (mode == Convolution::full || mode == Convolution::valid) shape[axis] = shorter + longer - 1 - 2 * start[axis];
  }
  Array result(DType::complex128, shape);
  for (std::int64_t i = 0; i < a.size(); ++i) {
    for (std::int64_t j = 0; j < b.size(); ++j) {
      std::int64_t row = i / a.shape()[1] + j / b.shape()[1] - start[0];
      std::int64_t column = i % a.shape()[1] + j % b.shape()[1] - start[1];
      if (mode == Convolution::wrap)
        std::tie(row, column) = std::pair{ir::floor_mod(row, shape[0]), ir::floor_mod(column, shape[1])};
      if (row < 0 || row >= shape[0] || column < 0 || column >= shape[1]) continue;
      const std::span taps = b.values<std::complex<double>>();
      result.values<std::complex<double>>()[row * shape[1] + column] +=
          a.values<std::complex<double>>()[i] * (correlates ? std::conj(taps[b.size() - 1 - j]) : taps[j]);
    }
  }
  return result;
}

TEST_CASE("convolution and correlation are their defining sums, in every mode and by either method") {
  const std::vector<std::pair<Shape, Shape>> sizes{
      {{7, 9}, {2, 3}}, {{1, 3}, {4, 5}}, {{11, 13}, {8, 9}}, {{3, 4}, {7, 10}}, {{9, 9}, {10, 9}}};
  for (const auto& [shape, taps] : sizes) {
    for (const Convolution mode : {Convolution::full, Convolution::same, Convolution::valid, Convolution::wrap}) {
      INFO(to_string(shape), to_string(taps), static_cast<int>(mode));
      const Tensor x = random_array(DType::float64, shape, 1);
      const Tensor kernel = random_array(DType::complex128, taps, 2);
      const Tensor expected = convolution_by_loops(x, real(kernel), mode, false);
      CHECK(relative_error(convolve(stack({x, -x}), real(kernel), mode), stack({expected, -expected})) < 1e-14);
      CHECK(relative_error(correlate(x, kernel, mode), convolution_by_loops(x, kernel, mode, true)) < 1e-14);
    }
  }
}

TEST_CASE("convolution agrees with SciPy on where the middle is, and keeps single precision") {
  const Tensor x = vector_of({1, 2, 3});
  const Tensor kernel = vector_of({1, 10});
  CHECK(elements(convolve(x, kernel, Convolution::same)) == std::vector<double>{1, 12, 23});
  CHECK(elements(correlate(x, kernel, Convolution::same)) == std::vector<double>{10, 21, 32});
  CHECK(convolve(ones({5}, DType::float32), ones({70}, DType::float32)).dtype() == DType::float32);
}

}  // namespace
}  // namespace wholestep::testing
