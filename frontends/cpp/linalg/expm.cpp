#include <wholestep/derivatives.h>

#include <array>
#include <cmath>
#include <numbers>

#include "frontends/cpp/linalg/matrices.h"
#include "frontends/cpp/trace.h"

namespace wholestep {
namespace {

/// Within this norm, the Taylor polynomials below and their derivatives are exact to rounding.
constexpr double taylor_radius = 0.5;

/// As a polynomial in the fourth power, after Paterson and Stockmeyer.
Tensor taylor_polynomial(const Tensor& a, int degree) {
  const Tensor second = matmul(a, a);
  const Tensor fourth = matmul(second, second);
  const std::array powers{eye(a.shape().back(), ir::real_dtype(a.dtype())), a, second, matmul(second, a)};
  Tensor total = fourth / std::tgamma(degree + 1);
  for (int k = degree - 1; k >= 0; --k) {
    total = total + powers.at(k % 4) / std::tgamma(k + 1);
    if (k % 4 == 0 && k > 0) total = matmul(fourth, total);
  }
  return total;
}

}  // namespace

// Scaling and squaring. Each member of a batch has its own number of squarings.
Tensor expm(const Operand& a) {
  const detail::CallSite site(a.where);
  const Tensor matrix = detail::square_matrices(a, "expm");
  const DType real = ir::real_dtype(matrix.dtype());
  const Tensor norm = max(sum(abs(stop_gradient(matrix)), -1, true), -2, true);
  const Tensor halvings = detail::ceiling((log(norm) - std::log(taylor_radius)) / std::numbers::ln2);
  const Tensor squarings = where(isfinite(halvings), maximum(halvings, 0), 0);
  const Tensor start = taylor_polynomial(matrix * pow(2.0, -squarings), real == DType::float32 ? 12 : 16);
  if (matrix.size() == 0) return start;
  return scan(astype(max(squarings), DType::int64), start, [&](const Tensor& x, const Tensor& done) {
    return where(astype(done, real) < squarings, matmul(x, x), x);
  });
}

}  // namespace wholestep
