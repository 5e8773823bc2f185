#include <wholestep/derivatives.h>
#include <wholestep/ops.h>

#include <cmath>

#include "frontends/cpp/promotion.h"

namespace wholestep {
namespace {

using detail::apply_inexact;
using detail::apply_promoted;
using ir::Op;
using Operands = std::initializer_list<Operand>;

bool is_complex(const Operand& x) { return ir::is_complex(x.tensor.dtype()); }

/// Integers are whole already.
template <class Rounding>
Tensor rounded(std::string_view function, const Operand& x, const Rounding& rounding) {
  if (ir::is_integer(x.tensor.dtype())) return detail::as(x);
  detail::expect_real(x, function);
  const CallSite site(x.where);
  return stop_gradient(rounding(detail::as(x, detail::inexact(x.tensor.dtype()))));
}

Tensor on_bits(Op for_bools, Op for_integers, Operands operands) {
  return apply_promoted(detail::common_dtype(operands) == DType::boolean ? for_bools : for_integers, operands);
}

}  // namespace

Tensor operator+(const Operand& a, const Operand& b) { return apply_promoted(Op::add, {a, b}); }
Tensor operator-(const Operand& a, const Operand& b) { return apply_promoted(Op::subtract, {a, b}); }
Tensor operator*(const Operand& a, const Operand& b) { return apply_promoted(Op::multiply, {a, b}); }
Tensor operator/(const Operand& a, const Operand& b) { return apply_inexact(Op::divide, {a, b}); }
Tensor operator-(const Operand& x) { return apply_promoted(Op::negate, {x}); }

Tensor operator%(const Operand& a, const Operand& b) {
  if (!ir::is_float(detail::common_dtype(Operands{a, b}))) return apply_promoted(Op::modulo, {a, b});
  const CallSite site(a.where);
  return a - b * floor(a / b);
}

Tensor floor_divide(const Operand& a, const Operand& b) {
  if (!ir::is_float(detail::common_dtype(Operands{a, b}))) return apply_promoted(Op::floor_divide, {a, b});
  const CallSite site(a.where);
  return floor(a / b);
}

Tensor astype(const Operand& x, DType dtype) {
  // Asking for a type ends a scalar's weakness.
  if (is_weak(x.tensor)) return detail::apply(Op::convert, {detail::as(x, dtype)}, ir::Target{{dtype, {}}}, x.where);
  return detail::as(x, dtype);
}

Tensor square(const Operand& x) { return x * x; }
Tensor reciprocal(const Operand& x) { return Operand(1, x.where) / x; }
Tensor minimum(const Operand& a, const Operand& b) { return apply_promoted(Op::minimum, {a, b}); }
Tensor maximum(const Operand& a, const Operand& b) { return apply_promoted(Op::maximum, {a, b}); }

Tensor copysign(const Operand& size, const Operand& sign) { return apply_inexact(Op::copysign, {size, sign}); }
Tensor nextafter(const Operand& x, const Operand& towards) { return apply_inexact(Op::nextafter, {x, towards}); }

Tensor clip(const Operand& x, const Operand& low, const Operand& high) {
  const CallSite site(x.where);
  return minimum(maximum(x, low), high);
}

Tensor abs(const Operand& x) {
  const CallSite site(x.where);
  if (ir::is_integer(x.tensor.dtype())) return maximum(x, -x);
  return is_complex(x) ? hypot(real(x), imag(x)) : apply_inexact(Op::abs, {x});
}

Tensor sign(const Operand& x) {
  const CallSite site(x.where);
  if (is_complex(x)) return where(x == 0, 0, x / abs(x));
  return stop_gradient(where(x > 0, 1, where(x < 0, -1, x)));
}

Tensor floor(const Operand& x) {
  return ir::is_integer(x.tensor.dtype()) ? detail::as(x) : apply_inexact(Op::floor, {x});
}

Tensor ceil(const Operand& x) {
  return rounded("ceil", x, [](const Tensor& y) { return -floor(-y); });
}

Tensor trunc(const Operand& x) {
  return rounded("trunc", x, [](const Tensor& y) { return copysign(floor(abs(y)), y); });
}

// From 1 / epsilon on every number is whole, so a sum that reaches so far is rounded to one, with ties to even.
Tensor round(const Operand& x) {
  const CallSite site(x.where);
  if (is_complex(x)) return complex(round(real(x)), round(imag(x)));
  return rounded("round", x, [](const Tensor& y) {
    const double whole = 1 / detail::epsilon_of(y.dtype());
    return where(abs(y) < whole, copysign((abs(y) + whole) - whole, y), y);
  });
}

Tensor complex(const Operand& re, const Operand& im) { return apply_inexact(Op::complex, {re, im}); }
Tensor real(const Operand& z) { return is_complex(z) ? apply_promoted(Op::real, {z}) : detail::as(z); }
Tensor imag(const Operand& z) { return is_complex(z) ? apply_promoted(Op::imag, {z}) : zeros_like(z); }

Tensor conj(const Operand& z) { return is_complex(z) ? apply_promoted(Op::conjugate, {z}) : detail::as(z); }

Tensor operator<(const Operand& a, const Operand& b) { return apply_promoted(Op::less, {a, b}); }
Tensor operator<=(const Operand& a, const Operand& b) { return apply_promoted(Op::less_equal, {a, b}); }
Tensor operator>(const Operand& a, const Operand& b) { return b < a; }
Tensor operator>=(const Operand& a, const Operand& b) { return b <= a; }
Tensor operator==(const Operand& a, const Operand& b) { return apply_promoted(Op::equal, {a, b}); }
Tensor operator!=(const Operand& a, const Operand& b) { return !Operand(a == b, a.where); }
Tensor operator!(const Operand& x) { return apply_promoted(Op::logical_not, {x}); }
Tensor operator&(const Operand& a, const Operand& b) { return on_bits(Op::logical_and, Op::bitwise_and, {a, b}); }
Tensor operator|(const Operand& a, const Operand& b) { return on_bits(Op::logical_or, Op::bitwise_or, {a, b}); }
Tensor operator~(const Operand& x) { return x.tensor.dtype() == DType::boolean ? !x : x ^ -1; }
Tensor operator<<(const Operand& x, const Operand& count) { return apply_promoted(Op::shift_left, {x, count}); }
Tensor operator>>(const Operand& x, const Operand& count) { return apply_promoted(Op::shift_right, {x, count}); }

Tensor operator^(const Operand& a, const Operand& b) {
  return detail::common_dtype(Operands{a, b}) == DType::boolean ? a != b : apply_promoted(Op::bitwise_xor, {a, b});
}

Tensor signbit(const Operand& x) {
  detail::expect_real(x, "signbit");
  const CallSite site(x.where);
  return copysign(1, x) < 0;
}

// NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
Tensor isnan(const Operand& x) { return x != x; }

Tensor isinf(const Operand& x) {
  const CallSite site(x.where);
  return is_complex(x) ? isinf(real(x)) | isinf(imag(x)) : abs(x) == HUGE_VAL;
}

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
