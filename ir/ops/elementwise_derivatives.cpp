#include "ir/ops/elementwise_derivatives.h"

#include "ir/check.h"

namespace wholestep::ir {
namespace {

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

Formula operator+(const Formula& a, const Formula& b) { return apply(Op::add, a, b); }
Formula operator-(const Formula& a, const Formula& b) { return apply(Op::subtract, a, b); }
Formula operator*(const Formula& a, const Formula& b) { return apply(Op::multiply, a, b); }
Formula operator/(const Formula& a, const Formula& b) { return apply(Op::divide, a, b); }
Formula operator-(const Formula& x) { return apply(Op::negate, x); }
Formula operator<(const Formula& a, const Formula& b) { return apply(Op::less, a, b); }
Formula where(const Formula& condition, const Formula& a, const Formula& b) {
  return apply(Op::select, condition, a, b);
}
Formula conj(const Formula& z) { return is_complex(z.dtype()) ? apply(Op::conjugate, z) : z; }
/// x / y, and zero if x is.
Formula ratio(const Formula& x, const Formula& y) { return apply(Op::scale, x, y.number(1) / y); }

Formula times_i(const Formula& x) {
  const DType dtype = complex_dtype(x.dtype());
  const Value i = x.builder->constant(Array::scalar(std::complex(0.0, 1.0)).astype(dtype));
  return Formula{x.builder, i} * x.as(dtype);
}

/// 1 where a < b, 0 where b < a, and a half at a tie.
Formula share_of_lesser(const Formula& a, const Formula& b) {
  return where(a < b, a.number(1), where(b < a, a.number(0), a.number(0.5)));
}

/// 1 - tanh(x)^2 would cancel. The formula holds for either sign of the exponent, so its own derivatives are right at
/// 0.
Formula sech_squared(const Formula& x) {
  const Formula decay = apply(Op::exp, x * where(x < x.number(0), x.number(2), x.number(-2)));
  const Formula sum = x.number(1) + decay;
  return x.number(4) * decay / (sum * sum);
}

/// The derivative of y = op(a, b) by operand `which`.
Formula partial(Op op, const Formula& a, const Formula& b, const Formula& y, int which) {
  const Formula one = y.number(1);
  const Formula& own = which == 0 ? a : b;
  const Formula& other = which == 0 ? b : a;
  switch (op) {
    case Op::multiply:
    case Op::scale: return other;
    case Op::divide: return which == 0 ? one / b : -ratio(y, b);
    case Op::minimum: return share_of_lesser(own, other);
    case Op::maximum: return share_of_lesser(other, own);
    case Op::abs: return (y.number(0) < a).as(y.dtype()) - (a < y.number(0)).as(y.dtype());
    case Op::sqrt: return y.number(0.5) / y;
    case Op::exp: return y;
    case Op::log: return one / a;
    case Op::sin: return apply(Op::cos, a);
    case Op::cos: return -apply(Op::sin, a);
    case Op::tan: return one + y * y;
    case Op::tanh: return sech_squared(a);
    case Op::pow:
      return which == 0 ? apply(Op::scale, b, apply(Op::pow, a, b - one)) : apply(Op::scale, y, apply(Op::log, a));
    case Op::atan2: return ratio(ratio(which == 0 ? b : -a, apply(Op::hypot, a, b)), apply(Op::hypot, a, b));
    case Op::hypot: return ratio(own, y);
    default: internal_error("an elementwise op has no derivative");
  }
}

/// What the tangent of one operand adds to that of the result.
Formula term(const Linearisation& at, int which) {
  const auto formula = [&](Value value) { return Formula{&at.builder, value}; };
  const Node& node = at.node;
  const Formula tangent = formula(*at.tangents[which]);
  switch (node.op) {
    case Op::add: return tangent;
    case Op::subtract: return which == 0 ? tangent : -tangent;
    case Op::convert: return tangent.as(node.type().dtype);
    case Op::complex: return which == 0 ? tangent.as(node.type().dtype) : times_i(tangent);
    case Op::negate:
    case Op::conjugate:
    case Op::real:
    case Op::imag: return apply(node.op, tangent);
    default: break;
  }
  const Formula last = formula(node.operands.back());
  if (node.op == Op::divide && which == 0 && !at.guarded) return tangent / last;
  const Formula factor = partial(node.op, formula(node.operands[0]), last, formula(at.result), which);
  return apply(at.guarded ? Op::scale : Op::multiply, factor, tangent);
}

}  // namespace

Tangent elementwise_tangent(const Linearisation& at) {
  const Op op = at.node.op;
  if (op == Op::select) return at.builder.add(op, {at.node.operands[0], at.or_zeros(1), at.or_zeros(2)});
  if (!at.tangents.front() || !at.tangents.back() || at.tangents.size() == 1) {
    return term(at, at.tangents.front() ? 0 : 1).value;
  }
  if (op == Op::subtract || op == Op::complex) return at.builder.add(op, {*at.tangents[0], *at.tangents[1]});
  const Value from_first = term(at, 0).value;
  return at.builder.add(Op::add, {from_first, term(at, 1).value});
}

Tangent elementwise_transpose(const Transposition& at, int operand) {
  const Node& node = at.node;
  const auto known = [&](int i) { return Formula{&at.builder, node.operands[i]}; };
  const Formula cotangent{&at.builder, at.cotangent};
  switch (node.op) {
    case Op::add:
    case Op::stop_gradient: return at.cotangent;
    case Op::subtract: return (operand == 0 ? cotangent : -cotangent).value;
    case Op::negate:
    case Op::conjugate: return apply(node.op, cotangent).value;
    case Op::convert:
    case Op::real: return cotangent.as(known(0).dtype()).value;
    case Op::imag: return times_i(cotangent).value;
    case Op::complex: return apply(operand == 0 ? Op::real : Op::imag, cotangent).value;
    case Op::multiply:
    case Op::scale:
      return at.linear[1 - operand] ? Tangent() : apply(node.op, conj(known(1 - operand)), cotangent).value;
    case Op::divide: return at.linear[1] ? Tangent() : (cotangent / conj(known(1))).value;
    case Op::select: {
      const Formula zero = cotangent.number(0);
      return where(known(0), operand == 1 ? cotangent : zero, operand == 1 ? zero : cotangent).value;
    }
    default: return std::nullopt;
  }
}

}  // namespace wholestep::ir
