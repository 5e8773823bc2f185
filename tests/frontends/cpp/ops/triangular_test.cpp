#include <doctest/doctest.h>

#include <cmath>

#include "tests/support/graphs.h"

namespace wholestep::testing {
namespace {

Tensor adjoint_of(const Tensor& a) { return conj(matrix_transpose(a)); }

/// Well conditioned, with a positive diagonal, so that it is the one Cholesky factor of its square.
Tensor random_factor(DType dtype, const Shape& shape) {
  const std::int64_t n = shape.back();
  const Tensor entries = random_array(dtype, shape, n);
  const Tensor row = expand_dims(arange(n), 1);
  return where(row == arange(n), 2 + real(entries), where(row > arange(n), entries / std::sqrt(n), 0));
}

TEST_CASE("a factor and a solution are recovered from their products, for rows, blocks and stages") {
  const std::vector<std::pair<DType, Shape>> cases{
      {DType::float32, {2, 3, 4, 4}}, {DType::complex128, {2, 19, 19}}, {DType::float64, {83, 83}}};
  for (const auto& [dtype, shape] : cases) {
    CAPTURE(shape.back());
    const double tolerance = dtype == DType::float32 ? 1e-6 : 1e-14;
    const Tensor lower = random_factor(dtype, shape);
    const Tensor x = random_array(dtype, {shape.back(), 5}, 1);
    const Tensor a = matmul(lower, adjoint_of(lower));
    const auto [factor, solution] = compile([](const Tensor& matrix, const Tensor& b) {
      return std::pair{cholesky(matrix), cho_solve(cholesky(matrix), b)};
    })(a, matmul(a, x));
    CHECK(factor.dtype() == dtype);
    CHECK(relative_error(factor, lower) < tolerance);
    CHECK(relative_error(solution, broadcast_to(x, solution.shape())) < tolerance);
  }
}

TEST_CASE("a triangular solve reads only its triangle, and shares a vector among a batch") {
  const Tensor a = reshape(vector_of({2, 1, NAN, 4}), {2, 2});
  const Tensor b = vector_of({4, 8});
  CHECK(elements(solve_triangular(stack({a, 2 * a}), b)) == std::vector<double>{1, 2, 0.5, 1});
  CHECK(elements(solve_triangular(transpose(a), b, {.lower = true})) == std::vector<double>{2, 1.5});
  CHECK(elements(solve_triangular(a, b, {.unit_diagonal = true})) == std::vector<double>{-4, 8});
  CHECK_FALSE(all(isfinite(solve_triangular(triu(a, 1), b))).item<bool>());
  CHECK(elements(tril(ones({2, 3}), 1)) == std::vector<double>{1, 1, 0, 1, 1, 1});
}

TEST_CASE("a matrix that is not positive definite has a factor of NaN, and spoils no other") {
  const Tensor entries = vector_of({4, 2, 2, 10, 1, 2, 2, 1, 1, 1, 1, 1, 1, NAN, NAN, 1, 1, 0, 0, HUGE_VAL});
  const Tensor factors = compile([](const Tensor& a) { return cholesky(a); })(reshape(entries, {5, 2, 2}));
  CHECK(elements(take(factors, 0)) == std::vector<double>{2, 0, 1, 3});
  CHECK(all(isnan(slice(factors, 0, 1, 5))).item<bool>());
}

}  // namespace
}  // namespace wholestep::testing
