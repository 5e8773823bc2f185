#include <wholestep/ops.h>

#include <cmath>

#include "frontends/cpp/promotion.h"

namespace wholestep {
namespace {

using detail::CallSite;
using ir::Op;
using Operands = std::initializer_list<Operand>;

Tensor in_dtype(Op op, DType dtype, Operands operands) {
  detail::Leaves tensors;
  for (const Operand& x : operands) tensors.push_back(detail::as(x, dtype));
  return detail::apply(op, tensors, {}, operands.begin()->where);
}

Tensor promoted(Op op, Operands operands) { return in_dtype(op, detail::common_dtype(operands), operands); }
Tensor inexact(Op op, Operands operands) {
  return in_dtype(op, detail::inexact(detail::common_dtype(operands)), operands);
}

bool is_complex(const Operand& x) { return ir::is_complex(x.tensor.dtype()); }

constexpr std::complex<double> i_unit(0, 1);

/// A real op, or for complex values a formula in the real and imaginary parts.
template <class Formula>
Tensor function_of(Op op, const Operand& z, const Formula& formula) {
  if (!is_complex(z)) return inexact(op, {z});
  const CallSite site(z.where);
  return formula(real(z), imag(z));
}

Tensor cosh(const Tensor& x) { return 0.5 * (exp(x) + exp(-x)); }
/// By way of tanh, which keeps the small values that a difference of exponentials would lose.
Tensor sinh(const Tensor& x) { return tanh(x) * cosh(x); }

Tensor integer_power(const Tensor& base, std::int64_t exponent) {
  if (exponent < 0) return 1 / integer_power(base, -exponent);
  if (exponent == 0) return ones(base.shape(), base.dtype());
  if (exponent == 1) return base;
  const Tensor even = square(integer_power(base, exponent / 2));
  return exponent % 2 == 0 ? even : even * base;
}

}  // namespace

Tensor operator+(const Operand& a, const Operand& b) { return promoted(Op::add, {a, b}); }
Tensor operator-(const Operand& a, const Operand& b) { return promoted(Op::subtract, {a, b}); }
Tensor operator*(const Operand& a, const Operand& b) { return promoted(Op::multiply, {a, b}); }
Tensor operator/(const Operand& a, const Operand& b) { return inexact(Op::divide, {a, b}); }
Tensor operator-(const Operand& x) { return promoted(Op::negate, {x}); }

Tensor operator%(const Operand& a, const Operand& b) {
  if (!ir::is_float(detail::common_dtype(Operands{a, b}))) return promoted(Op::modulo, {a, b});
  const CallSite site(a.where);
  return a - b * floor(a / b);
}

Tensor astype(const Operand& x, DType dtype) { return detail::as(x, dtype); }
Tensor square(const Operand& x) { return x * x; }
Tensor floor(const Operand& x) { return ir::is_integer(x.tensor.dtype()) ? detail::as(x) : inexact(Op::floor, {x}); }
Tensor arctan2(const Operand& y, const Operand& x) { return inexact(Op::atan2, {y, x}); }
Tensor hypot(const Operand& a, const Operand& b) { return inexact(Op::hypot, {a, b}); }
Tensor minimum(const Operand& a, const Operand& b) { return promoted(Op::minimum, {a, b}); }
Tensor maximum(const Operand& a, const Operand& b) { return promoted(Op::maximum, {a, b}); }

Tensor abs(const Operand& x) {
  if (ir::is_integer(x.tensor.dtype())) return maximum(x, -x);
  return function_of(Op::abs, x, [](const Tensor& re, const Tensor& im) { return hypot(re, im); });
}

// The larger part of the root comes from a sum with no cancellation, and the smaller from im = 2 x y.
// Signs are chosen with where, since the kink of abs would show in the derivative on the axes.
Tensor sqrt(const Operand& x) {
  return function_of(Op::sqrt, x, [](const Tensor& re, const Tensor& im) {
    const Tensor larger = sqrt(0.5 * hypot(re, im) + 0.5 * where(re >= 0, re, -re));
    const Tensor smaller = im / (2 * where(larger == 0, 1, larger));
    // The sign of a zero imaginary part chooses the side of the cut.
    const Tensor below = arctan2(im, -1) < 0;
    return complex(where(re >= 0, larger, where(below, -smaller, smaller)),
                   where(re >= 0, smaller, where(below, -larger, larger)));
  });
}

Tensor exp(const Operand& x) {
  return function_of(Op::exp, x,
                     [](const Tensor& re, const Tensor& im) { return exp(re) * complex(cos(im), sin(im)); });
}

Tensor log(const Operand& x) {
  return function_of(Op::log, x,
                     [](const Tensor& re, const Tensor& im) { return complex(log(hypot(re, im)), arctan2(im, re)); });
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

Tensor pow(const Operand& base, const Operand& exponent) {
  const CallSite site(base.where);
  const DType dtype = detail::common_dtype(Operands{base, exponent});
  if (exponent.literal && !is_complex(exponent)) {
    const double power = exponent.tensor.item();
    if (power == std::floor(power) && std::abs(power) <= 64) {
      return integer_power(detail::as(base, dtype), static_cast<std::int64_t>(power));
    }
  }
  if (!ir::is_complex(dtype)) return inexact(Op::pow, {base, exponent});
  const Tensor z = detail::as(base, dtype);
  return where(z == 0, astype(exponent == 0, dtype), exp(exponent * log(z)));
}

Tensor complex(const Operand& re, const Operand& im) { return inexact(Op::complex, {re, im}); }
Tensor real(const Operand& z) { return is_complex(z) ? promoted(Op::real, {z}) : detail::as(z); }
Tensor imag(const Operand& z) { return is_complex(z) ? promoted(Op::imag, {z}) : zeros_like(z); }

Tensor conj(const Operand& z) { return is_complex(z) ? promoted(Op::conjugate, {z}) : detail::as(z); }

Tensor operator<(const Operand& a, const Operand& b) { return promoted(Op::less, {a, b}); }
Tensor operator<=(const Operand& a, const Operand& b) { return promoted(Op::less_equal, {a, b}); }
Tensor operator>(const Operand& a, const Operand& b) { return b < a; }
Tensor operator>=(const Operand& a, const Operand& b) { return b <= a; }
Tensor operator==(const Operand& a, const Operand& b) { return promoted(Op::equal, {a, b}); }
Tensor operator!=(const Operand& a, const Operand& b) { return !Operand(a == b, a.where); }
Tensor operator&(const Operand& a, const Operand& b) { return promoted(Op::logical_and, {a, b}); }
Tensor operator|(const Operand& a, const Operand& b) { return promoted(Op::logical_or, {a, b}); }
Tensor operator!(const Operand& x) { return promoted(Op::logical_not, {x}); }

Tensor isfinite(const Operand& x) {
  const CallSite site(x.where);
  return is_complex(x) ? isfinite(real(x)) & isfinite(imag(x)) : abs(x) < HUGE_VAL;
}

Tensor where(const Operand& condition, const Operand& if_true, const Operand& if_false) {
  const DType dtype = detail::common_dtype(Operands{if_true, if_false});
  return detail::apply(Op::select, {detail::as(condition), detail::as(if_true, dtype), detail::as(if_false, dtype)}, {},
                       condition.where);
}

}  // namespace wholestep
