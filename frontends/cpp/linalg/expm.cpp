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

/// Less its first term. As a polynomial in the fourth power, after Paterson and Stockmeyer.
Tensor taylor_polynomial(const Tensor& a, int degree) {
  const Tensor second = matmul(a, a);
  const Tensor fourth = matmul(second, second);
  const std::array powers{eye(a.shape().back(), ir::real_dtype(a.dtype())), a, second, matmul(second, a)};
  Tensor total = fourth / std::tgamma(degree + 1);
  for (int k = degree - 1; k >= 0; --k) {
    if (k > 0) total = total + powers.at(k % 4) / std::tgamma(k + 1);
    if (k % 4 == 0 && k > 0) total = matmul(fourth, total);
  }
  return total;
}

Tensor norm_of(const Tensor& a) { return max(sum(abs(stop_gradient(a)), -1, true), -2, true); }

struct Squaring {
  Tensor value;
  /// Whether the value is the exponential, and not that less the identity.
  Tensor is_whole;
};

}  // namespace

// Scaling and squaring. Each member of a batch has its own number of squarings.
//
// In a stiff matrix the slow rates are scaled far below rounding beside the identity, so the squarings carry exp - I.
// That would lose a result that is small throughout, so they change to exp itself once that has a norm below 1/2.
Tensor expm(const Operand& a) {
  const CallSite site(a.where);
  const Tensor matrix = detail::square_matrices(a, "expm");
  const DType real = ir::real_dtype(matrix.dtype());
  const Tensor norm = norm_of(matrix);
  const Tensor halvings = ceil((log(norm) - std::log(taylor_radius)) / std::numbers::ln2);
  const Tensor squarings = where(isfinite(halvings), maximum(halvings, 0), 0);
  const Tensor identity = eye(matrix.shape().back(), real);
  const Tensor start = taylor_polynomial(matrix * pow(2.0, -squarings), real == DType::float32 ? 12 : 16);
  if (matrix.size() == 0) return identity + start;
  const auto square = [&](const Squaring& x, const Tensor& done) {
    const Tensor active = astype(done, real) < squarings;
    const Tensor turns = active & !x.is_whole & (norm_of(x.value + identity) < 0.5);
    const Tensor whole = x.is_whole | turns;
    const Tensor y = where(turns, x.value + identity, x.value);
    return Squaring{where(active, matmul(y, y) + where(whole, 0, 2 * y), y), whole};
  };
  const auto [value, is_whole] =
      scan(astype(max(squarings), DType::int64), Squaring{start, zeros(norm.shape(), DType::boolean)}, square);
  return where(is_whole, value, value + identity);
}

}  // namespace wholestep
