#include <wholestep/ops.h>

#include <cmath>
#include <numbers>

#include "frontends/cpp/ops/lines.h"
#include "frontends/cpp/promotion.h"

// Type 1 is the transform of the mirrored line. The others take one FFT of the line's own length, with its even entries
// first and its odd ones backwards (Makhoul, A fast cosine transform in one and two dimensions, 1980).

namespace wholestep {
namespace {

/// exp(i pi (slope k + offset)) for entry k of each line of x, in the precision of x.
Tensor twiddles(const Tensor& x, int axis, double slope, double offset = 0) {
  const Tensor angle = std::numbers::pi * (slope * detail::positions(x, axis) + offset);
  return astype(complex(cos(angle), sin(angle)), ir::complex_dtype(x.dtype()));
}

Tensor alternating(const Tensor& x, int axis) { return where((detail::positions(x, axis) & 1) == 0, x, -x); }

Tensor evens_then_odds(const Tensor& x, int axis) {
  const std::int64_t n = x.shape()[axis];
  return concatenate({slice(x, axis, 0, n, 2), flip(slice(x, axis, 1, n, 2), axis)}, axis);
}

Tensor cosine_transform(const Tensor& x, int type, int axis) {
  const std::int64_t n = x.shape()[axis];
  const double quarter = 0.5 / static_cast<double>(n);
  if (type == 1) return real(rfft(concatenate({x, slice(x, axis, n - 2, 0, -1)}, axis), axis));
  if (type == 2) {
    const Tensor modes = rfft(evens_then_odds(x, axis), axis);
    const Tensor turned = modes * (2 * twiddles(modes, axis, -quarter));
    return concatenate({real(turned), -slice(imag(turned), axis, (n - 1) / 2, 0, -1)}, axis);
  }
  if (type == 3) {
    const Tensor opposite = pad(slice(x, axis, n - 1, (n - 1) / 2, -1), axis, 1, 0);
    const Tensor modes = complex(slice(x, axis, 0, n / 2 + 1), -opposite);
    const Tensor line = irfft(modes * (n * twiddles(modes, axis, quarter)), n, axis);
    const Tensor k = arange(n);
    return take(line, where((k & 1) == 0, k >> 1, n - 1 - (k >> 1)), axis, Indices::clip);
  }
  const Tensor modes = fft(evens_then_odds(alternating(x, axis), axis) * twiddles(x, axis, -2 * quarter), axis);
  return real(modes * (2 * twiddles(x, axis, -quarter, -quarter / 2)));
}

/// The ends that are their own mirror images count once, and all other entries twice. This evens that out.
Tensor orthogonal_cosine_transform(const Tensor& x, int type, int axis) {
  const Tensor k = detail::positions(x, axis);
  const Tensor is_end = type == 1 ? (k == 0) | (k == x.shape()[axis] - 1) : k == 0;
  const Tensor y = cosine_transform(type % 2 == 1 ? where(is_end, std::numbers::sqrt2 * x, x) : x, type, axis);
  return type <= 2 ? where(is_end, std::numbers::sqrt2 / 2 * y, y) : y;
}

Tensor real_transform(const Tensor& x, bool sines, int type, int axis, Norm norm) {
  const auto cosines = norm == Norm::ortho ? orthogonal_cosine_transform : cosine_transform;
  if (!sines) return cosines(x, type, axis);
  if (type == 2) return flip(cosines(alternating(x, axis), type, axis), axis);
  if (type > 2) return alternating(cosines(flip(x, axis), type, axis), axis);
  const Tensor odd_line = concatenate({pad(-x, axis, 1, 1), flip(x, axis)}, axis);
  return slice(imag(rfft(odd_line, axis)), axis, 1, -1);
}

Tensor normalised_transform(std::string_view function, const Operand& x, int type, int axis, Norm norm) {
  const CallSite site(x.where);
  const bool sines = function.ends_with("dst");
  const bool inverse = function.starts_with('i');
  axis = detail::resolve_axis(axis, x.tensor.ndim(), function, x.where);
  if (type < 1 || type > 4) detail::reject(x.where, function, fmt::format("the types are 1 to 4, not {}", type));
  const std::int64_t n = x.tensor.shape()[axis];
  if (type == 1 && !sines && n == 1) detail::reject(x.where, function, "type 1 needs at least 2 entries, not 1");
  const DType dtype = detail::inexact(x.tensor.dtype());
  if (x.tensor.size() == 0) return detail::as(x, dtype);

  const auto period = static_cast<double>(2 * (type > 1 ? n : sines ? n + 1 : n - 1));
  const double scale = norm == Norm::ortho                   ? 1 / std::sqrt(period)
                       : (norm == Norm::backward) == inverse ? 1 / period
                                                             : 1;
  // Types 2 and 3 undo each other, and the others themselves.
  if (inverse && (type == 2 || type == 3)) type = 5 - type;
  const auto of = [&](const Tensor& part) { return scale * real_transform(part, sines, type, axis, norm); };
  return ir::is_complex(dtype) ? complex(of(real(x)), of(imag(x))) : of(detail::as(x, dtype));
}

}  // namespace

Tensor dct(const Operand& x, int type, int axis, Norm norm) { return normalised_transform("dct", x, type, axis, norm); }
Tensor dst(const Operand& x, int type, int axis, Norm norm) { return normalised_transform("dst", x, type, axis, norm); }
Tensor idct(const Operand& x, int type, int axis, Norm norm) {
  return normalised_transform("idct", x, type, axis, norm);
}
Tensor idst(const Operand& x, int type, int axis, Norm norm) {
  return normalised_transform("idst", x, type, axis, norm);
}

}  // namespace wholestep
