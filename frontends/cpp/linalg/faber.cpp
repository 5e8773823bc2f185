#include "frontends/cpp/linalg/faber.h"

#include <wholestep/derivatives.h>

#include <limits>
#include <numbers>

#include "frontends/cpp/linalg/matrices.h"
#include "frontends/cpp/promotion.h"
#include "ir/type.h"

namespace wholestep::detail {
namespace {

/// The terms of one step may be e to this power times the vector, and their rounding errors with them.
constexpr double max_growth = 3;
/// About what a further step costs, in terms.
constexpr double terms_per_step = 20;

/// A rectangle or an ellipse, with sides or axes along those of the plane.
struct Region {
  Tensor centre;
  Tensor half_width;
  Tensor half_height;
};

/// The greatest real part of t z, for z in the region.
Tensor top_of_rectangle(const Region& x, const Tensor& t) {
  return real(t * x.centre) + abs(real(t)) * x.half_width + abs(imag(t)) * x.half_height;
}
Tensor top_of_ellipse(const Region& x, const Tensor& t) {
  return real(t * x.centre) + sqrt(square(real(t) * x.half_width) + square(imag(t) * x.half_height));
}

/// 2^first, ..., 2^last, with so many to a doubling.
Tensor geometric_grid(int first, int last, int density) {
  return exp((first + arange((last - first) * density + 1, DType::float64) / density) * std::numbers::ln2);
}

/// A real operator gets a real centre. A range that is too small to tell from a point is widened, since derivatives by
/// the operator are divided by its size.
Region rectangle_of(const NumericalRange& range, const Tensor& longest_time, bool real_operator) {
  const auto [left, right, bottom, top] =
      tree_map([](const Tensor& x) { return astype(stop_gradient(x), DType::float64); }, range);
  const Tensor half_width = abs(right - left) / 2;
  const Tensor half_height = real_operator ? maximum(abs(bottom), abs(top)) : abs(top - bottom) / 2;
  const Tensor least = 0.5 / where(longest_time > 1e-30, longest_time, 1);
  return {real_operator ? (left + right) / 2 : complex(left + right, bottom + top) / 2,
          where(half_height < least, maximum(half_width, least), half_width), half_height};
}

/// Of the ellipses through the corners, the one that promises the fewest terms. `level` is the logarithm of what errors
/// are measured against, for each time.
Region cheapest_ellipse(const Region& box, const Tensor& t, const Tensor& level) {
  const auto through_corners = [&](const Tensor& slope) {
    return Region{box.centre, box.half_width * sqrt(1 + slope), box.half_height * sqrt(1 + 1 / slope)};
  };
  const Tensor slopes = geometric_grid(-32, 31, 1);
  const Region each = through_corners(slopes);
  const Tensor steps = ceil(max(top_of_ellipse(each, t) - level, 0) / max_growth);
  const Tensor cost = max(abs(t)) * maximum(each.half_width, each.half_height) + terms_per_step * maximum(steps, 1);
  return through_corners(max(where(cost == min(cost), slopes, 0)));
}

/// The number in the operator's precision, so that the coefficients suit the recurrence as it is computed.
Tensor rounded(const Tensor& x, DType dtype) {
  return astype(x, ir::is_complex(x.dtype()) ? ir::complex_dtype(dtype) : ir::real_dtype(dtype));
}

/// The image of the circle |w| = r under z = centre + (w + flattening / w) / scale.
Region level_curve(const FaberSeries& series, const Tensor& r) {
  const Tensor scale = astype(series.scale, DType::float64);
  return {series.centre, (r + series.flattening / r) / scale, (r - series.flattening / r) / scale};
}

// By Cauchy's estimate on the circle of radius r, coefficient k is at most exp(top / steps) / r^k. Each time has its
// own best r.
void choose_length(FaberSeries& series, const Tensor& t, const Tensor& level, double tolerance, int max_degree) {
  const Tensor log_r = geometric_grid(-7, 3, 4);
  const Tensor top = top_of_ellipse(level_curve(series, exp(log_r)), t) - level;
  const Tensor digits = log(2 / (tolerance * (exp(log_r) - 1)));
  const Tensor room = max_degree * log_r - digits;
  const Tensor for_length = max(min(where(room > 0, top / room, std::numeric_limits<double>::infinity()), 1));
  const Tensor for_growth = max(top_of_ellipse(level_curve(series, ones({})), t) - level) / max_growth;
  series.steps = ceil(maximum(maximum(for_length, for_growth), 1));
  series.degree = minimum(ceil(max(min((top / series.steps + digits + log(series.steps)) / log_r, 1))), max_degree);
}

Array roots_of_unity(int count) {
  Array roots(DType::complex128, {count});
  for (int j = 0; j < count; ++j)
    roots.values<std::complex<double>>()[j] = std::polar(1.0, 2 * std::numbers::pi * j / count);
  return roots;
}

}  // namespace

FaberSeries faber_series(const NumericalRange& range, const Tensor& times, DType dtype,
                         const ExponentialOptions& options) {
  const Tensor column =
      expand_dims(astype(times, ir::is_complex(times.dtype()) ? DType::complex128 : DType::float64), 1);
  const Tensor t = stop_gradient(column);
  const Region box = rectangle_of(range, max(abs(t)), !ir::is_complex(dtype));
  const Tensor level = minimum(top_of_rectangle(box, t), 0);
  const auto [centre, a, b] = cheapest_ellipse(box, t, level);

  FaberSeries series{rounded(centre, dtype), rounded(2 / (a + b), dtype), rounded((a - b) / (a + b), dtype)};
  const double tolerance = options.tolerance > 0 ? options.tolerance : epsilon_of(dtype);
  choose_length(series, t, level, tolerance, options.max_terms - 1);
  const Tensor feasible = (series.steps <= options.max_steps) & isfinite(series.degree);

  // The coefficients are those of the Fourier series of the exponential around the ellipse.
  const int samples = 2 * options.max_terms;
  const Tensor w = roots_of_unity(samples);
  const Region ellipse = level_curve(series, ones({}));
  const Tensor z = ellipse.centre + complex(ellipse.half_width * real(w), ellipse.half_height * imag(w));
  const Tensor weight = where(feasible, 1.0 / samples, std::numeric_limits<double>::quiet_NaN());
  series.coefficients = weight * slice(fft(exp(column / series.steps * z)), 1, 0, options.max_terms + 1);
  series.steps = astype(where(feasible, series.steps, 1), DType::int64);
  series.degree = astype(where(feasible, series.degree, 1), DType::int64);
  return series;
}

}  // namespace wholestep::detail
