#include <wholestep/derivatives.h>

#include <cmath>
#include <limits>

#include "frontends/cpp/linalg/matrices.h"
#include "frontends/cpp/promotion.h"

namespace wholestep {
namespace {

using detail::adjoint;

Tensor as_column(const Tensor& x) { return expand_dims(x, -1); }
Tensor as_row(const Tensor& x) { return expand_dims(x, -2); }
Tensor differences(const Tensor& x) { return as_column(x) - as_row(x); }
Tensor pair_sums(const Tensor& x) { return as_column(x) + as_row(x); }
Tensor in_basis(const Tensor& vectors, const Tensor& a) { return matmul(adjoint(vectors), matmul(a, vectors)); }

/// No library sees a matrix that is not finite: some would never return.
Eigensystem solve_eigensystem(const Tensor& a) {
  const Tensor finite = all(all(isfinite(a), -1, true), -2, true);
  const detail::Leaves found = detail::apply({.op = ir::Op::eigh}, {where(finite, a, 0)}, {});
  const Tensor sound = finite & as_column(as_column(found[2] == 0));
  const Tensor mark = astype(where(sound, 1.0, std::numeric_limits<double>::quiet_NaN()), found[0].dtype());
  return {reshape(as_row(found[0]) * mark, found[0].shape()), adjoint(found[1]) * mark};
}

// First-order perturbation theory, in the gauge in which no vector changes along itself.
Eigensystem perturb_eigensystem(const Tensor& a, const Eigensystem& at, const Tensor& change) {
  const Tensor coupling = in_basis(at.vectors, change);
  const Tensor same = detail::on_diagonal(a.shape().back());
  const Tensor inverse_gaps = where(same, 0, -1 / where(same, 1, differences(at.values)));
  // Zero wins, so that a pair of equal eigenvalues spoils the derivatives of its own two vectors and of no other.
  const Tensor mixing = detail::apply(ir::Op::scale, {astype(inverse_gaps, coupling.dtype()), coupling}, {}, {});
  return {real(detail::diagonal_of(coupling)), matmul(at.vectors, mixing)};
}

Eigensystem eigensystem_of(const Tensor& hermitian) {
  return custom_jvp(solve_eigensystem, perturb_eigensystem)(hermitian);
}

/// (f(x) - f(y)) / (x - y) for each pair of different entries, and zero on the diagonal.
///
/// The quotient cancels as x nears y. The mean of f' between them, by the trapezium rule with its first correction,
/// has an error of the fourth order in x - y, and is taken wherever it is within the quotient's rounding error. That
/// needs no scale for f, and either choice is good to about epsilon^(4/5) where they meet.
Tensor divided_differences(const ScalarFunction& f, const Tensor& x) {
  const Tensor along = ones(x.shape(), x.dtype());
  const auto slope_at = [&](const Tensor& y) { return jvp(f, y, along).second; };
  const Tensor value = f(x);
  const auto [slope, curvature] = jvp(slope_at, x, along);
  const Tensor gap = differences(x);
  const Tensor mean_slope = pair_sums(slope) / 2 - gap * differences(curvature) / 12;
  const double noise = 4 * detail::epsilon_of(x.dtype());
  const Tensor rounding = noise * pair_sums(abs(value) + abs(x * slope));
  // A function such as log(1 + x) has errors near 0 that its values do not show, but its slope is all but constant.
  const Tensor straight =
      (abs(differences(slope)) + abs(gap) * pair_sums(abs(curvature)) < std::pow(noise, 0.25) * abs(mean_slope)) &
      (abs(differences(value) - gap * mean_slope) <= noise * (1 + abs(mean_slope)));
  const Tensor close =
      (gap == 0) | straight | (isfinite(rounding) & (abs(differences(value) - gap * mean_slope) <= rounding));
  const Tensor quotient = differences(value) / where(close, 1, gap);
  return where(detail::on_diagonal(x.shape().back()), 0, where(close, mean_slope, quotient));
}

struct Expansion {
  Tensor matrix;
  Tensor vectors;
  /// f at the eigenvalues, and its divided differences.
  Tensor values;
  Tensor quotients;
  Tensor operand;
};

Tensor apply_expansion(const Expansion& x) {
  return matmul(x.vectors, as_column(x.values) * matmul(adjoint(x.vectors), x.operand));
}

// The formula of Daleckii and Krein. Its diagonal is in the change of the values, along with that of whatever f
// captures. The change of the vectors, which may be infinite, has no part in it.
Tensor perturb_expansion(const Expansion& x, const Tensor& /*result*/, const Expansion& change) {
  const Tensor coordinates = matmul(adjoint(x.vectors), x.operand);
  return matmul(x.vectors, matmul(x.quotients * in_basis(x.vectors, change.matrix), coordinates) +
                               as_column(change.values) * coordinates +
                               as_column(x.values) * matmul(adjoint(x.vectors), change.operand));
}

}  // namespace

Eigensystem eigh(const Operand& a) {
  const CallSite site(a.where);
  return eigensystem_of(detail::hermitian_part(detail::square_matrices(a, "eigh")));
}

Tensor matrix_function(const Operand& a, const ScalarFunction& f) {
  const CallSite site(a.where);
  const Tensor matrix = detail::square_matrices(a, "matrix_function");
  return matrix_function(matrix, f, eye(matrix.shape().back(), ir::real_dtype(matrix.dtype())));
}

Tensor matrix_function(const Operand& a, const ScalarFunction& f, const Operand& b) {
  const CallSite site(a.where);
  const Tensor matrix = detail::hermitian_part(detail::square_matrices(a, "matrix_function"));
  const auto [x, vectors] = eigensystem_of(matrix);
  const Tensor values = f(x);
  if (values.ndim() < x.ndim() || values.shape().back() != x.shape().back()) {
    detail::reject(a.where, "matrix_function",
                   fmt::format("the function should act on each element, but takes shape {} to {}",
                               to_string(x.shape()), to_string(values.shape())));
  }
  const bool is_vector = b.tensor.ndim() == 1;
  const Tensor operand = astype(b, detail::inexact(b.tensor.dtype()));
  const Tensor result = custom_jvp(apply_expansion, perturb_expansion)(
      Expansion{matrix, vectors, values, divided_differences(f, x), is_vector ? as_column(operand) : operand});
  return is_vector ? reshape(result, ir::first(result.shape(), result.ndim() - 1)) : result;
}

}  // namespace wholestep
