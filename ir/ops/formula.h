#pragma once

#include "ir/rules.h"

namespace wholestep::ir::formula {

/// A value with operators, so that a rule reads as its formula. A number takes the type of the value that it meets.
struct Formula {
  Builder* builder;
  Value value;

  [[nodiscard]] DType dtype() const { return builder->type(value).dtype; }
  [[nodiscard]] Formula number(double x) const { return {builder, builder->constant(x, dtype())}; }
  [[nodiscard]] Formula as(DType type) const { return {builder, builder->convert(value, type)}; }
};

template <class... Rest>
Formula apply(Op op, const Formula& x, const Rest&... rest) {
  return {x.builder, x.builder->add(op, {x.value, rest.value...})};
}

inline Formula operator+(const Formula& a, const Formula& b) { return apply(Op::add, a, b); }
inline Formula operator-(const Formula& a, const Formula& b) { return apply(Op::subtract, a, b); }
inline Formula operator*(const Formula& a, const Formula& b) { return apply(Op::multiply, a, b); }
inline Formula operator/(const Formula& a, const Formula& b) { return apply(Op::divide, a, b); }
inline Formula operator-(const Formula& x) { return apply(Op::negate, x); }
inline Formula operator<(const Formula& a, const Formula& b) { return apply(Op::less, a, b); }
inline Formula where(const Formula& condition, const Formula& a, const Formula& b) {
  return apply(Op::select, condition, a, b);
}
inline Formula conj(const Formula& z) { return is_complex(z.dtype()) ? apply(Op::conjugate, z) : z; }
/// x / y, and zero if x is.
inline Formula ratio(const Formula& x, const Formula& y) { return apply(Op::scale, x, y.number(1) / y); }

inline Formula times_i(const Formula& x) {
  const DType dtype = complex_dtype(x.dtype());
  const Value i = x.builder->constant(Array::scalar(std::complex(0.0, 1.0)).astype(dtype));
  return Formula{x.builder, i} * x.as(dtype);
}

/// Where a partial derivative of y = op(a, b) is wanted, and by which operand. With one operand, b is a.
struct Point {
  Formula a;
  Formula b;
  Formula y;
  int which;

  [[nodiscard]] const Formula& own() const { return which == 0 ? a : b; }
  [[nodiscard]] const Formula& other() const { return which == 0 ? b : a; }
};

/// Adds up what `term` makes of each operand that has a tangent.
template <class Term>
Tangent sum_of_terms(const Linearisation& at, const Term& term) {
  std::optional<Formula> sum;
  for (int which = 0; which < at.tangents.size(); ++which) {
    if (!at.tangents[which]) continue;
    const Formula next = term(Formula{&at.builder, *at.tangents[which]}, which);
    sum = sum ? *sum + next : next;
  }
  return sum->value;
}

template <class Partial>
Formula times_partial(const Linearisation& at, const Formula& tangent, int which) {
  const Point point{
      {&at.builder, at.node.operands.front()}, {&at.builder, at.node.operands.back()}, {&at.builder, at.result}, which};
  return apply(at.guarded ? Op::scale : Op::multiply, Partial{}(point), tangent);
}

template <class Partial>
Tangent by_partials(const Linearisation& at) {
  return sum_of_terms(at,
                      [&](const Formula& tangent, int which) { return times_partial<Partial>(at, tangent, which); });
}

/// For an op that is linear in no operand. `Partial` takes a Point.
template <class Partial>
constexpr Derivatives partials(Slope slope, Derivatives::FaultRule faults, Partial /*unused*/) {
  return {slope, by_partials<Partial>, not_linear, faults};
}

}  // namespace wholestep::ir::formula
