#include <wholestep/derivatives.h>
#include <wholestep/vmap.h>

#include <cmath>
#include <limits>

#include "frontends/cpp/linalg/faber.h"
#include "frontends/cpp/linalg/matrices.h"
#include "frontends/cpp/promotion.h"

namespace wholestep {
namespace {

using Action = std::function<Tensor(const Tensor&)>;

struct Recurrence {
  Tensor even;
  Tensor odd;
  Tensor total;
};

/// No term is over twice the vector in norm if the range is right. One that is many times that has spoilt the sum.
Tensor unless_out_of_range(const Recurrence& last, const Tensor& v) {
  constexpr double greatest_growth = 100;
  const auto size = [](const Tensor& x) { return max(abs(stop_gradient(x))); };
  const Tensor is_spoilt = size(last.odd) > greatest_growth * std::sqrt(v.size()) * size(v);
  return last.total *
         astype(where(is_spoilt, std::numeric_limits<double>::quiet_NaN(), 1.0), ir::real_dtype(last.total.dtype()));
}

/// One step. The first axis of `coefficients` is that of the terms, and the rest broadcast against `v`.
/// Terms come in pairs, so that each can take the place of the last but one.
Tensor sum_series(const detail::FaberSeries& series, const Tensor& coefficients, const Action& apply, const Tensor& v,
                  bool check_range) {
  const auto shifted = [&](const Tensor& x) { return (apply(x) - series.centre * x) * series.scale; };
  const auto coefficient = [&](const Operand& k) {
    return reshape(dynamic_slice(coefficients, 0, k, 1, Indices::clip), ir::after(coefficients.shape(), 1));
  };
  const auto add_pair = [&](const Recurrence& last, const Tensor& pair) {
    const Tensor even = shifted(last.odd) - series.flattening * last.even;
    const Tensor odd = shifted(even) - series.flattening * last.odd;
    return Recurrence{even, odd, last.total + coefficient(2 * pair + 2) * even + coefficient(2 * pair + 3) * odd};
  };
  const Tensor first = shifted(v);
  const Recurrence start{astype(2 * v, first.dtype()), first, coefficient(0) * v + coefficient(1) * first};
  const Recurrence last = scan(astype(series.degree / 2, DType::int64), start, add_pair);
  return check_range && v.size() > 0 ? unless_out_of_range(last, v) : last.total;
}

/// By Gershgorin's discs, over the members of the batch that are finite.
std::pair<Tensor, Tensor> eigenvalue_bounds(const Tensor& hermitian) {
  const Tensor h = where(isfinite(hermitian), hermitian, 0);
  const Tensor centres = real(detail::diagonal_of(h));
  const Tensor radii = sum(where(detail::on_diagonal(h.shape().back()), 0, abs(h)), -1);
  return {min(centres - radii), max(centres + radii)};
}

NumericalRange range_of(const Tensor& a) {
  if (a.size() == 0) return {};
  const auto [left, right] = eigenvalue_bounds(detail::hermitian_part(a));
  const auto [bottom, top] = eigenvalue_bounds(detail::hermitian_part(std::complex<double>(0, -1) * a));
  return {left, right, bottom, top};
}

void expect_sensible(const LinearOperator& a, const Operand& v, const Operand& t, const ExponentialOptions& options) {
  const auto refuse = [&](const std::string& message) { detail::reject(v.where, "expm_multiply", message); };
  if (!a.apply) refuse("the operator has no function to apply");
  if (t.tensor.ndim() > 1 || t.tensor.size() == 0) {
    refuse(fmt::format("t must be a scalar or a vector of times, not of shape {}", to_string(t.tensor.shape())));
  }
  for (const Tensor& side : detail::flatten(a.range)) {
    if (side.ndim() != 0 || ir::is_complex(side.dtype())) refuse("each side of the range must be a real scalar");
  }
  if (std::isnan(options.tolerance) || options.tolerance < 0 || options.tolerance >= 1)
    refuse("the tolerance must be at least 0 and below 1");
  if (options.max_terms < 32 || options.max_terms > 1 << 20) refuse("max_terms must be from 32 to 1048576");
  if (options.max_steps < 1) refuse("max_steps must be at least 1");
}

}  // namespace

Tensor expm_multiply(const LinearOperator& a, const Operand& v, const Operand& t, const ExponentialOptions& options) {
  const CallSite site(v.where);
  expect_sensible(a, v, t, options);
  const Tensor start = detail::as(v, detail::inexact(v.tensor.dtype()));
  const Tensor image = a.apply(start);
  if (image.shape() != start.shape()) {
    detail::reject(
        v.where, "expm_multiply",
        fmt::format("the operator takes shape {} to {}", to_string(start.shape()), to_string(image.shape())));
  }
  const DType dtype = detail::common_dtype(std::vector<Operand>{start, image});
  const detail::FaberSeries series = detail::faber_series(a.range, reshape(t, {-1}), dtype, options);

  const bool several = t.tensor.ndim() == 1;
  const Shape terms{series.coefficients.shape()[1]};
  const Tensor coefficients = reshape(
      astype(transpose(series.coefficients), ir::is_complex(t.tensor.dtype()) ? ir::complex_dtype(dtype) : dtype),
      several ? ir::joined(terms, t.tensor.shape(), Shape(start.ndim(), 1)) : terms);

  // The first step is apart, since its vector may be real and is the same for all times.
  Tensor first = sum_series(series, coefficients, a.apply, start, options.check_range);
  if (options.max_steps == 1) return first;
  const Action apply = several ? Action(vmap(a.apply)) : a.apply;
  return scan(series.steps - 1, first,
              [&](const Tensor& x) { return sum_series(series, coefficients, apply, x, options.check_range); });
}

Tensor expm_multiply(const Operand& a, const Operand& v, const Operand& t, const ExponentialOptions& options) {
  const CallSite site(a.where);
  const Tensor matrix = detail::square_matrices(a, "expm_multiply");
  const Shape shape = matmul(matrix, v).shape();
  // Columns become rows, along which a product is quickest.
  const bool is_vector = v.tensor.ndim() == 1;
  const Tensor rows = is_vector ? expand_dims(broadcast_to(v, shape), -2) : matrix_transpose(broadcast_to(v, shape));
  const LinearOperator action{[&](const Tensor& x) { return matmul(x, matrix_transpose(matrix)); },
                              range_of(stop_gradient(matrix))};
  ExponentialOptions trusting = options;
  trusting.check_range = false;
  const Tensor result = expm_multiply(action, rows, t, trusting);
  return is_vector ? reshape(result, ir::joined(t.tensor.shape(), shape)) : matrix_transpose(result);
}

}  // namespace wholestep
