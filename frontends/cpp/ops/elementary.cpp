#include <wholestep/ops.h>

#include <array>
#include <cmath>
#include <numbers>

#include "frontends/cpp/promotion.h"

namespace wholestep {
namespace {

using ir::Op;
using std::numbers::ln2;

constexpr std::complex<double> i_unit(0, 1);

/// A function of real values, or for complex ones a formula in the real and imaginary parts.
template <class OfReal, class Formula>
Tensor function_of(const OfReal& of_real, const Operand& z, const Formula& formula) {
  const CallSite site(z.where);
  if (ir::is_complex(z.tensor.dtype())) return formula(real(z), imag(z));
  return of_real(detail::as(z, detail::inexact(z.tensor.dtype())));
}

template <class Formula>
Tensor function_of(Op op, const Operand& z, const Formula& formula) {
  return function_of([&](const Tensor& x) { return detail::apply_inexact(op, {x}); }, z, formula);
}

/// The library's sinh and cosh overflow with the exponential, a little too soon. Out there f(x) is 2 f(x/2) |f(x/2)|.
auto hyperbolic(Op op) {
  return [op](const Tensor& x) {
    const Tensor is_large = abs(x) > (x.dtype() == DType::float32 ? 88 : 709);
    const Tensor y = detail::apply_inexact(op, {where(is_large, 0.5 * x, x)});
    return where(is_large, 2 * y * abs(y), y);
  };
}

/// Its asinh and acosh overflow with the square. Long before that they are log(2 |x|), with the sign of x.
auto inverse_hyperbolic(Op op) {
  return [op](const Tensor& x) {
    const Tensor size = op == Op::asinh ? abs(x) : x;
    return copysign(where(size > 0x1p32, log(size) + ln2, detail::apply_inexact(op, {x})), x);
  };
}

/// `excess` is re - 1. Near 1 it has digits that the modulus would lose.
Tensor complex_log(const Tensor& re, const Tensor& excess, const Tensor& im) {
  const Tensor near_one = 0.5 * detail::apply_inexact(Op::log1p, {excess * (2 + excess) + im * im});
  return complex(where(abs(excess) + abs(im) < 0.5, near_one, log(hypot(re, im))), arctan2(im, re));
}

/// The mirror image in the diagonal, which turns an odd circular function into its hyperbolic one, and back.
Tensor mirrored(const Tensor& z) { return complex(imag(z), real(z)); }

Tensor integer_power(const Tensor& base, std::int64_t exponent) {
  if (exponent < 0) return 1 / integer_power(base, -exponent);
  if (exponent == 0) return ones(base.shape(), base.dtype());
  if (exponent == 1) return base;
  const Tensor even = square(integer_power(base, exponent / 2));
  return exponent % 2 == 0 ? even : even * base;
}

}  // namespace

Tensor arctan2(const Operand& y, const Operand& x) { return detail::apply_inexact(Op::atan2, {y, x}); }
Tensor hypot(const Operand& a, const Operand& b) { return detail::apply_inexact(Op::hypot, {a, b}); }
Tensor erf(const Operand& x) { return detail::apply_inexact(Op::erf, {x}); }
Tensor erfc(const Operand& x) { return detail::apply_inexact(Op::erfc, {x}); }

// The larger part of the root comes from a sum with no cancellation, and the smaller from im = 2 x y.
// Signs are chosen with where, since the kink of abs would show in the derivative on the axes.
Tensor sqrt(const Operand& x) {
  return function_of(Op::sqrt, x, [](const Tensor& re, const Tensor& im) {
    const Tensor larger = sqrt(0.5 * hypot(re, im) + 0.5 * where(re >= 0, re, -re));
    const Tensor smaller = im / (2 * where(larger == 0, 1, larger));
    // The sign of a zero imaginary part chooses the side of the cut.
    const Tensor below = signbit(im);
    return complex(where(re >= 0, larger, where(below, -smaller, smaller)),
                   where(re >= 0, smaller, where(below, -larger, larger)));
  });
}

Tensor pow(const Operand& base, const Operand& exponent) {
  const CallSite site(base.where);
  const DType dtype = detail::common_dtype(std::array{base, exponent});
  if (exponent.literal && !ir::is_complex(exponent.tensor.dtype())) {
    const double power = exponent.tensor.item();
    if (power == std::floor(power) && std::abs(power) <= 64) {
      return integer_power(detail::as(base, dtype), static_cast<std::int64_t>(power));
    }
  }
  if (!ir::is_complex(dtype)) return detail::apply_inexact(Op::pow, {base, exponent});
  const Tensor z = detail::as(base, dtype);
  return where(z == 0, astype(exponent == 0, dtype), exp(exponent * log(z)));
}

Tensor exp(const Operand& x) {
  return function_of(Op::exp, x,
                     [](const Tensor& re, const Tensor& im) { return exp(re) * complex(cos(im), sin(im)); });
}

Tensor log(const Operand& x) {
  return function_of(Op::log, x, [](const Tensor& re, const Tensor& im) { return complex_log(re, re - 1, im); });
}

Tensor expm1(const Operand& x) {
  return function_of(Op::expm1, x, [](const Tensor& re, const Tensor& im) {
    return complex(expm1(re) * cos(im) - 2 * square(sin(0.5 * im)), exp(re) * sin(im));
  });
}

Tensor log1p(const Operand& x) {
  return function_of(Op::log1p, x, [](const Tensor& re, const Tensor& im) { return complex_log(1 + re, re, im); });
}

Tensor log2(const Operand& x) {
  return function_of(Op::log2, x, [&](const Tensor&, const Tensor&) { return std::numbers::log2e * log(x); });
}

Tensor log10(const Operand& x) {
  return function_of(Op::log10, x, [&](const Tensor&, const Tensor&) { return std::numbers::log10e * log(x); });
}

// The formula holds whichever is taken as the larger, so it has the right derivatives at a tie.
Tensor logaddexp(const Operand& a, const Operand& b) {
  const CallSite site(a.where);
  const Tensor larger = where(a > b, a, b);
  const Tensor gap = where(isinf(larger) & (a == b), 0, where(a > b, b, a) - larger);
  return larger + log1p(exp(gap));
}

Tensor sin(const Operand& x) {
  return function_of(
      Op::sin, x, [](const Tensor& re, const Tensor& im) { return complex(sin(re) * cosh(im), cos(re) * sinh(im)); });
}

Tensor cos(const Operand& x) {
  return function_of(
      Op::cos, x, [](const Tensor& re, const Tensor& im) { return complex(cos(re) * cosh(im), -sin(re) * sinh(im)); });
}

// The addition formula, which overflows nowhere.
Tensor tanh(const Operand& x) {
  return function_of(Op::tanh, x, [](const Tensor& re, const Tensor& im) {
    return complex(tanh(re), tan(im)) / complex(1, tanh(re) * tan(im));
  });
}

Tensor tan(const Operand& x) {
  return function_of(Op::tan, x, [](const Tensor& re, const Tensor& im) { return -i_unit * tanh(complex(-im, re)); });
}

Tensor sinh(const Operand& x) {
  return function_of(hyperbolic(Op::sinh), x,
                     [](const Tensor& re, const Tensor& im) { return mirrored(sin(complex(im, re))); });
}

Tensor cosh(const Operand& x) {
  return function_of(hyperbolic(Op::cosh), x, [](const Tensor& re, const Tensor& im) { return cos(complex(-im, re)); });
}

// The next three are Kahan's (Branch cuts for complex elementary functions, 1987). With a root for each branch point
// nothing cancels, and the sign of a zero chooses the side of a cut.

Tensor arcsin(const Operand& x) {
  return function_of(Op::asin, x, [](const Tensor& re, const Tensor& im) {
    const Tensor less = sqrt(complex(1 - re, -im));
    const Tensor more = sqrt(complex(1 + re, im));
    return complex(arctan2(re, real(less * more)), arcsinh(imag(conj(less) * more)));
  });
}

Tensor arccos(const Operand& x) {
  return function_of(Op::acos, x, [](const Tensor& re, const Tensor& im) {
    const Tensor less = sqrt(complex(1 - re, -im));
    const Tensor more = sqrt(complex(1 + re, im));
    return complex(2 * arctan2(real(less), real(more)), arcsinh(imag(conj(more) * less)));
  });
}

Tensor arccosh(const Operand& x) {
  return function_of(inverse_hyperbolic(Op::acosh), x, [](const Tensor& re, const Tensor& im) {
    const Tensor less = sqrt(complex(re - 1, im));
    const Tensor more = sqrt(complex(re + 1, im));
    return complex(arcsinh(real(conj(less) * more)), 2 * arctan2(imag(less), real(more)));
  });
}

Tensor arcsinh(const Operand& x) {
  return function_of(inverse_hyperbolic(Op::asinh), x,
                     [](const Tensor& re, const Tensor& im) { return mirrored(arcsin(complex(im, re))); });
}

// Half the logarithm of (1 + z) / (1 - z). Its real part is odd, and is found on the right, where nothing cancels.
Tensor arctanh(const Operand& x) {
  return function_of(Op::atanh, x, [](const Tensor& re, const Tensor& im) {
    const Tensor right = where(re < 0, -re, re);
    const Tensor distance = hypot(1 - right, im);
    const Tensor size = where(distance < 0.5, 0.5 * (log(hypot(1 + right, im)) - log(distance)),
                              0.25 * log1p(4 * (right / distance / distance)));
    return complex(where(re < 0, -size, size), 0.5 * arctan2(im, 0.5 * ((1 - re) * (1 + re) - im * im)));
  });
}

Tensor arctan(const Operand& x) {
  return function_of(Op::atan, x,
                     [](const Tensor& re, const Tensor& im) { return mirrored(arctanh(complex(im, re))); });
}

}  // namespace wholestep
