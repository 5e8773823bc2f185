#include "codegen/fft/algebra.h"

#include <cmath>
#include <numbers>

namespace wholestep::codegen::fft {
namespace {

using ir::Op;

/// Scales are worked out in long double. Two that differ by less than this are one number, reached by two routes.
bool same_size(long double a, long double b) { return std::abs(std::abs(a) - std::abs(b)) < 4e-18L * std::abs(a); }

}  // namespace

Root root_of_unity(std::int64_t k, std::int64_t n) {
  const std::int64_t quarters = 4 * ir::floor_mod(k, n);
  Root root = std::polar(1.0L, std::numbers::pi_v<long double> / 2 * (quarters % n) / n);
  for (std::int64_t turn = 0; turn < quarters / n; ++turn) root = {-root.imag(), root.real()};
  return root;
}

Term Algebra::term(Id value) const {
  const Instruction& instruction = b_[value];
  if (instruction.code == Code::constant && instruction.number == 0) return {};
  if (instruction.code == Code::compute && instruction.op == Op::negate) return {instruction.arguments[0], -1};
  return {value};
}

Id Algebra::value(const Term& term) {
  if (term.is_zero()) return b_.constant(0, dtype_);
  if (same_size(term.scale, 1)) return with_sign(term.id, term.scale);
  return b_.compute(Op::multiply, {term.id, b_.constant(static_cast<double>(term.scale), dtype_)});
}

Id Algebra::with_sign(Id value, long double sign) { return sign < 0 ? b_.compute(Op::negate, {value}) : value; }

Id Algebra::fma(Id a, Id b, Id c) {
  return has_fma_ ? b_.compute(Op::fma, {a, b, c}) : b_.compute(Op::add, {b_.compute(Op::multiply, {a, b}), c});
}

Term Algebra::add(Term x, Term y) {
  if (x.is_zero() || y.is_zero()) return x.is_zero() ? y : x;
  if (same_size(x.scale, y.scale)) {
    if (x.scale < 0) std::swap(x, y);
    return {b_.compute(x.scale * y.scale > 0 ? Op::add : Op::subtract, {x.id, y.id}), x.scale};
  }
  // The scale of x is the one that stays outside: 1 if possible, and else the larger, so the ratio is at most 1.
  if (!same_size(x.scale, 1) && (same_size(y.scale, 1) || std::abs(y.scale) > std::abs(x.scale))) std::swap(x, y);
  const Id ratio = b_.constant(static_cast<double>(std::abs(y.scale / x.scale)), dtype_);
  const Id scaled = with_sign(y.id, y.scale);
  return {fma(scaled, ratio, with_sign(x.id, x.scale)), std::abs(x.scale)};
}

Complex Algebra::multiply(const Complex& z, Root constant) {
  const long double c = constant.real();
  const long double s = constant.imag();
  return {add(z.re * c, z.im * -s), add(z.re * s, z.im * c)};
}

Term Algebra::multiply_add(const Term& x, const Term& y, const Term& sum) {
  if (x.is_zero() || y.is_zero()) return sum;
  const long double scale = x.scale * y.scale;
  if (sum.is_zero()) return {b_.compute(Op::multiply, {x.id, y.id}), scale};
  const Id factor = value({x.id, scale});
  return {fma(factor, y.id, value(sum))};
}

Complex Algebra::multiply_add(const Complex& z, const Complex& w, const Complex& sum) {
  return {multiply_add(z.im * -1, w.im, multiply_add(z.re, w.re, sum.re)),
          multiply_add(z.im, w.re, multiply_add(z.re, w.im, sum.im))};
}

}  // namespace wholestep::codegen::fft
