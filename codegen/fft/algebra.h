#pragma once

#include <complex>
#include <vector>

#include "codegen/routine_builder.h"

namespace wholestep::codegen::fft {

using Root = std::complex<long double>;

/// exp(2 pi i k / n), exact at the multiples of a quarter turn.
[[nodiscard]] Root root_of_unity(std::int64_t k, std::int64_t n);

/// A constant times a value of the routine, or zero. The product is put off until an addition can absorb it.
struct Term {
  Id id = none;
  long double scale = 1;

  [[nodiscard]] bool is_zero() const { return id == none; }
  friend Term operator*(const Term& term, long double factor) {
    return factor == 0 ? Term{} : Term{term.id, term.scale * factor};
  }
};

struct Complex {
  Term re;
  Term im;
};

[[nodiscard]] inline Complex conj(const Complex& z) { return {z.re, z.im * -1}; }

/// Complex arithmetic on terms. Zeros and signs cost nothing, and a constant factor ends up inside a multiply-add.
/// A rotation by a constant thus comes out in the tangent form of Linzer and Feig, with no lone multiplication.
class Algebra {
 public:
  Algebra(RoutineBuilder& builder, DType dtype, bool has_fma) : b_(builder), dtype_(dtype), has_fma_(has_fma) {}

  [[nodiscard]] RoutineBuilder& builder() const { return b_; }

  [[nodiscard]] Term term(Id value) const;
  Id value(const Term& term);

  Complex add(const Complex& x, const Complex& y) { return {add(x.re, y.re), add(x.im, y.im)}; }
  Complex subtract(const Complex& x, const Complex& y) { return {add(x.re, y.re * -1), add(x.im, y.im * -1)}; }
  Complex multiply(const Complex& z, Root constant);
  /// sum + z w, for a factor w that is known only at run time.
  Complex multiply_add(const Complex& z, const Complex& w, const Complex& sum = {});

 private:
  Term add(Term x, Term y);
  Term multiply_add(const Term& x, const Term& y, const Term& sum);
  Id with_sign(Id value, long double sign);
  Id fma(Id a, Id b, Id c);

  RoutineBuilder& b_;
  DType dtype_;
  bool has_fma_;
};

}  // namespace wholestep::codegen::fft
