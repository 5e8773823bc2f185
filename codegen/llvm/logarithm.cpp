#include "codegen/llvm/render_routine.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

// x = 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). With s = f / (2 + f) and h = f^2 / 2,
//
//   log(1 + f) = 2 atanh(s) = f - h + s (h + 2 s^2 / 3 + 2 s^4 / 5 + ...)
//
// f is exact, and all that is rounded is small beside it.

namespace wholestep::codegen::llvm {
namespace {

template <class Real>
class Logarithm {
 public:
  Logarithm(Writer& writer, const ValueType& type, bool has_fma)
      : w_(writer), reals_(type), integers_(type.with(is_double ? DType::int64 : DType::int32)), has_fma_(has_fma) {}

  Operand operator()(const Operand& x) {
    const auto [e, f] = reduced(x);
    const Operand s = w_.binary("fdiv", f, w_.binary("fadd", f, number(2)));
    const Operand h = times(times(f, number(0.5)), f);
    const Operand z = times(s, s);
    std::vector<Operand> coefficients;
    for (int k = 1; k <= terms; ++k) coefficients.push_back(number(2.0 / (2 * k + 1)));
    const Operand series = polynomial(coefficients, z);

    // The leading part of log 2 is short enough for its product with e to be exact.
    const long double leading = std::round(0x1p12L * std::numbers::ln2_v<long double>) / 0x1p12L;
    const auto trailing = static_cast<double>(std::numbers::ln2_v<long double> - leading);
    const Operand small = multiply_add(s, multiply_add(series, z, h), times(e, number(trailing)));
    const Operand of_fraction = w_.binary("fsub", f, w_.binary("fsub", h, small));
    return unless_special(x, multiply_add(e, number(static_cast<double>(leading)), of_fraction));
  }

 private:
  using Limits = std::numeric_limits<Real>;
  static constexpr bool is_double = sizeof(Real) == 8;
  using Bits = std::conditional_t<is_double, std::int64_t, std::int32_t>;
  static constexpr int fraction_bits = Limits::digits - 1;
  /// s^2 is below 0.03, so the next term is below rounding.
  static constexpr int terms = is_double ? 10 : 4;

  [[nodiscard]] Operand number(double value) const { return literal(value, reals_); }
  [[nodiscard]] Operand integer(Bits value) const { return literal(Array::scalar(value), reals_.lanes); }
  Operand times(const Operand& a, const Operand& b) { return w_.binary("fmul", a, b); }
  Operand multiply_add(const Operand& a, const Operand& b, const Operand& c) {
    return has_fma_ ? w_.call(reals_, "llvm.fma." + reals_.suffix(), {a, b, c}) : w_.binary("fadd", times(a, b), c);
  }

  /// By Estrin's scheme, whose chain of operations is shorter than Horner's.
  Operand polynomial(const std::vector<Operand>& coefficients, const Operand& z) {
    std::vector<Operand> pairs;
    for (std::size_t i = 0; i < coefficients.size(); i += 2)
      pairs.push_back(i + 1 < coefficients.size() ? multiply_add(coefficients[i + 1], z, coefficients[i])
                                                  : coefficients[i]);
    return pairs.size() == 1 ? pairs[0] : polynomial(pairs, times(z, z));
  }

  /// e and f.
  std::pair<Operand, Operand> reduced(const Operand& x) {
    constexpr auto shift = static_cast<Real>(Bits{1} << fraction_bits);
    constexpr auto lowest = std::bit_cast<Bits>(std::numbers::sqrt2_v<Real> / 2);
    const Operand is_subnormal = w_.compare("fcmp olt", x, number(Limits::min()));
    const Operand normal = times(x, w_.select(is_subnormal, number(shift), number(1)));
    const Operand bits =
        w_.binary("add", w_.cast("bitcast", normal, integers_), integer(std::bit_cast<Bits>(Real{1}) - lowest));
    const Operand fraction =
        w_.binary("add", w_.binary("and", bits, integer((Bits{1} << fraction_bits) - 1)), integer(lowest));
    // Below AVX-512 no instruction converts 64-bit integers, so the exponent becomes the last bits of a large number.
    const Operand shifted =
        w_.binary("or", w_.binary("lshr", bits, integer(fraction_bits)), integer(std::bit_cast<Bits>(shift)));
    const double offset = double{shift} + Limits::max_exponent - 1;
    return {w_.binary("fsub", w_.cast("bitcast", shifted, reals_),
                      w_.select(is_subnormal, number(offset + fraction_bits), number(offset))),
            w_.binary("fsub", w_.cast("bitcast", fraction, reals_), number(1))};
  }

  Operand unless_special(const Operand& x, const Operand& logarithm) {
    const Operand of_positive = w_.select(w_.compare("fcmp olt", x, number(Limits::infinity())), logarithm, x);
    const Operand of_rest =
        w_.select(w_.compare("fcmp oeq", x, number(0)), number(-Limits::infinity()), number(Limits::quiet_NaN()));
    return w_.select(w_.compare("fcmp ogt", x, number(0)), of_positive, of_rest);
  }

  Writer& w_;
  ValueType reals_;
  ValueType integers_;
  bool has_fma_;
};

}  // namespace

Operand write_logarithm(Writer& w, const Operand& x, bool has_fma) {
  if (x.type.dtype == DType::float32) return Logarithm<float>(w, x.type, has_fma)(x);
  return Logarithm<double>(w, x.type, has_fma)(x);
}

}  // namespace wholestep::codegen::llvm
