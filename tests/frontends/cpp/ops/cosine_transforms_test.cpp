#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "tests/support/graphs.h"

namespace wholestep::testing {
namespace {

/// SciPy's definition, as a matrix.
Tensor transform_matrix(bool sines, int type, int n, Norm norm) {
  const double half_period = type > 1 ? n : sines ? n + 1 : n - 1;
  const double whole = sines ? 1 : 0;
  const double first_input = type % 2 == 0 ? 0.5 : whole;
  const double first_output = type > 2 ? 0.5 : whole;
  const auto is_on_mirror = [&](double place) { return place == 0 || place == half_period; };
  std::vector<double> entries;
  for (int i = 0; i < n * n; ++i) {
    const auto [row, column] = std::div(i, n);
    const double k = row + first_output;
    const double j = column + first_input;
    const double angle = std::numbers::pi * std::fmod(j * k, 2 * half_period) / half_period;
    double weight = is_on_mirror(j) ? 1 : 2;
    if (norm == Norm::ortho) weight = std::sqrt(weight * (is_on_mirror(k) ? 1 : 2) / (2 * half_period));
    if (norm == Norm::forward) weight /= 2 * half_period;
    entries.push_back(weight * (sines ? std::sin(angle) : std::cos(angle)));
  }
  return reshape(vector_of(entries), {n, n});
}

TEST_CASE("cosine and sine transforms are their defining sums, and their inverses undo them") {
  for (const int n : {1, 2, 3, 8, 11}) {
    const Tensor x = random_array(DType::complex128, {n, 2}, n);
    for (const Norm norm : {Norm::backward, Norm::ortho, Norm::forward}) {
      for (int kind = n == 1 ? 1 : 0; kind < 8; ++kind) {
        const bool sines = kind >= 4;
        const int type = 1 + kind % 4;
        INFO(n, " ", kind, " ", static_cast<int>(norm));
        const Tensor y = (sines ? dst : dct)(x, type, 0, norm);
        CHECK(relative_error(y, matmul(transform_matrix(sines, type, n, norm), x)) < 1e-14);
        CHECK(relative_error((sines ? idst : idct)(y, type, 0, norm), x) < 1e-14);
      }
    }
  }
}

TEST_CASE("compiled cosine transforms keep single precision") {
  const Tensor x = random_array(DType::float32, {3, 30}, 1);
  const Leaves results = compile([](const Tensor& y) { return Leaves{dct(y, 1), dct(y, 2), dct(y, 3), dct(y, 4)}; })(x);
  for (int type = 1; const Tensor& y : results) {
    CHECK(y.dtype() == DType::float32);
    CHECK(relative_error(y, matmul(x, transpose(transform_matrix(false, type++, 30, Norm::backward)))) < 1e-6);
  }
}

}  // namespace
}  // namespace wholestep::testing
