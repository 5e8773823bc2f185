#include "frontends/plasma/diffusion_propagator.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <numeric>
#include <ranges>
#include <utility>

namespace wholestep::plasma {
namespace {

/// Up to the first size, a matrix is worth making for any number of lines. Beyond the second, the solves are cheaper.
constexpr std::int64_t small_matrix = 256;
constexpr std::int64_t largest_matrix = 2048;

/// exp(-x) from 0 to `reach`, within 2e-16, as a Chebyshev series in 1 / (1 + stretch x). With the best stretch, each
/// term divides the error by 1 + sqrt(2) even where there is no end (Andersson 1981).
struct Approximation {
  double reach;
  double stretch;
  int degree;
};

constexpr std::array<Approximation, 3> approximations{
    {{1, 0.1, 10}, {16, 0.04, 20}, {std::numeric_limits<double>::infinity(), 1.25 / 38, 38}}};

/// What scales 1 - 1 / (1 + stretch x) to the length of [-1, 1].
double slope_of(const Approximation& series) { return 2 + 2 / (series.stretch * series.reach); }

/// By Gauss-Chebyshev quadrature, and as many as the longest series has.
std::vector<double> coefficients_of(const Approximation& series) {
  constexpr int points = 64;
  std::vector<long double> sums(approximations.back().degree + 1);
  for (int j = 0; j < points; ++j) {
    const long double w = std::cos(std::numbers::pi_v<long double> * (j + 0.5L) / points);
    const long double x = (1 - w) / ((slope_of(series) - 1 + w) * series.stretch);
    long double term = std::exp(-x) * 2 / points;
    long double before = w * term;
    for (long double& sum : sums) {
      sum += term;
      before = std::exchange(term, 2 * w * term - before);
    }
  }
  sums.front() /= 2;
  return {sums.begin(), sums.end()};
}

/// The shortest of those that covers the eigenvalues of dt G, by Gershgorin's bound on them.
struct Series {
  Tensor stretch;
  Tensor slope;
  Tensor degree;
  Tensor coefficients;

  static Series covering(const Diffusion& diffusion, const Tensor& dt) {
    const std::int64_t cells = diffusion.volumes.shape()[0];
    const Tensor faces = slice(diffusion.conductances, 0, 0, cells) + slice(diffusion.conductances, 0, 1, cells + 1);
    const Tensor bound = 2 * dt * max(faces / diffusion.volumes);
    const auto tensors_of = [](const Approximation& series) {
      const std::vector<double> all = coefficients_of(series);
      return Series{series.stretch, slope_of(series), series.degree, Array({std::ssize(all)}, all)};
    };
    Series chosen = tensors_of(approximations.back());
    for (const Approximation& shorter : approximations | std::views::reverse | std::views::drop(1)) {
      const auto choose = [&](const Tensor& a, const Tensor& b) { return where(bound <= shorter.reach, a, b); };
      chosen = tree_map(choose, tensors_of(shorter), chosen);
    }
    return chosen;
  }
};

/// (1 - dt G)^-1 as two recurrences, in each of which a cell takes a weighted mean of itself and the cell before.
///
/// Eliminating a cell passes a share of its capacity on to the next. Written so, nothing is subtracted, whereas the
/// usual pivots lose a cell's volume among its conductances once dt G is large.
struct Resolvent {
  Tensor own_forward;
  Tensor other_forward;
  Tensor own_backward;
  Tensor other_backward;

  static Resolvent of(const Diffusion& diffusion, const Tensor& dt) {
    const std::int64_t cells = diffusion.volumes.shape()[0];
    const Tensor below = dt * slice(diffusion.conductances, 0, 0, cells);
    const Tensor above = dt * slice(diffusion.conductances, 0, 1, cells + 1);
    const auto eliminate = [&](const Tensor& share, const Tensor& i) {
      const auto row = [&](const Tensor& x) { return dynamic_slice(x, 0, i, 1, Indices::clip); };
      const Tensor capacity = row(diffusion.volumes) + share * row(below);
      return std::pair{capacity / (capacity + row(above)), capacity};
    };
    const Shape shape = (diffusion.volumes + below).shape();
    Shape one_row = shape;
    one_row[0] = 1;
    const Tensor capacity = reshape(scan(cells, ones(one_row), eliminate).second, shape);
    const Tensor share = capacity / (capacity + above);
    return {diffusion.volumes / capacity, shift(share, -1, 0) * below / capacity, share, above / (capacity + above)};
  }

  [[nodiscard]] Tensor operator()(const Tensor& f) const {
    const Tensor eliminated = linear_recurrence(other_forward, own_forward * f, 0);
    return linear_recurrence(other_backward, own_backward * eliminated, 0, /*backwards=*/true);
  }
};

/// By Clenshaw's recurrence. The degree is even, and terms go in pairs so that its two sums need not change places.
Tensor sum_series(const Series& series, const Resolvent& resolvent, const Tensor& f) {
  const Label label("propagator");
  const Tensor coefficients = astype(series.coefficients, f.dtype());
  const Tensor slope = astype(series.slope, f.dtype());
  const auto next = [&](const Tensor& term, const Tensor& last, const Tensor& before) {
    const Tensor factor = astype(where(term > 0, 2, 1), f.dtype());
    return take(coefficients, term, 0, Indices::clip) * f + factor * (last + slope * (resolvent(last) - last)) - before;
  };
  using Pair = std::array<Tensor, 2>;
  const auto add_two_terms = [&](const Pair& sums, const Tensor& i) {
    const Tensor odd = next(series.degree - 2 * i - 1, sums[0], sums[1]);
    return Pair{next(series.degree - 2 * i - 2, odd, sums[0]), odd};
  };
  const Pair highest{take(coefficients, series.degree, 0, Indices::clip) * f, zeros_like(f)};
  return scan(astype(series.degree / 2, DType::int64), highest, add_two_terms)[0];
}

/// exp(dt G) - 1, for a G that all lines share.
Tensor change_matrix(const Diffusion& diffusion, const Tensor& dt) {
  const Series series = Series::covering(diffusion, dt);
  const Diffusion line{reshape(diffusion.volumes, {-1, 1}), reshape(diffusion.conductances, {-1, 1})};
  const Tensor identity = eye(line.volumes.size());
  const Tensor whole = sum_series(series, Resolvent::of(line, series.stretch * dt), identity);
  // What is far below rounding is dropped, since subnormal numbers would slow every step.
  const Tensor kept = where(abs(whole) < 1e-30, whole - stop_gradient(whole), whole);
  if (!diffusion.closed) return kept - identity;
  // As exchanges between pairs of cells, it conserves the content and leaves a uniform field alone.
  const Tensor exchange = (1 - identity) * line.volumes * kept;
  const Tensor moved = 0.5 * (exchange + matrix_transpose(exchange)) / line.volumes;
  return moved - identity * sum(moved, 1, true);
}

}  // namespace

DiffusionPropagator::Folded DiffusionPropagator::fold(const Diffusion& diffusion, const Tensor& dt, const Shape& shape,
                                                      DType dtype) {
  const std::int64_t cells = shape[0];
  const std::int64_t lines = std::accumulate(shape.begin() + 1, shape.end(), std::int64_t{1}, std::multiplies{});
  const bool shared = diffusion.volumes.size() == cells && diffusion.conductances.size() == cells + 1;
  if (shared && cells <= std::clamp(2 * lines, small_matrix, largest_matrix)) {
    return {astype(change_matrix(diffusion, dt), dtype)};
  }
  const auto [stretch, slope, degree, coefficients] = Series::covering(diffusion, dt);
  const auto [a, b, c, d] = Resolvent::of(diffusion, stretch * dt);
  return {stretch, slope, degree, coefficients, astype(a, dtype), astype(b, dtype), astype(c, dtype), astype(d, dtype)};
}

Tensor DiffusionPropagator::operator()(const Tensor& f) const {
  if (folded_.size() == 1) {
    const Label label("propagator");
    const Tensor lines = reshape(f, {f.shape()[0], -1});
    return reshape(lines + matmul(folded_[0], lines), f.shape());
  }
  const Folded& t = folded_;
  Tensor next = sum_series({t[0], t[1], t[2], t[3]}, {t[4], t[5], t[6], t[7]}, f);
  if (!diffusion_.closed) return next;
  // The series rounds alike at every step, so its slight loss would add up.
  const Tensor shares = astype(diffusion_.volumes / sum(diffusion_.volumes, 0, true), f.dtype());
  return next + sum(shares * (f - next), 0, true);
}

}  // namespace wholestep::plasma
