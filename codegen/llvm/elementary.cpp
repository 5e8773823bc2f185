#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <optional>

#include "codegen/llvm/render_routine.h"

// The commonest functions are written in line. A library's routine of the same accuracy takes several times as long,
// and calling it costs the kernel all its registers. The others are SLEEF's.

namespace wholestep::codegen::llvm {
namespace {

using ir::Op;

/// SLEEF's deterministic routines give the same bits whatever the other lanes hold, so a result cannot depend on where
/// in an array, or on which thread, it was computed.
std::string sleef_name(const Target& target, Op op, const ValueType& type) {
  const int bytes = target.register_bytes();
  const std::string_view extension = bytes == 64 ? "avx512f" : bytes == 32 ? "avx2" : "sse2";
  const std::string_view accuracy = op == Op::hypot ? "u05" : op == Op::erfc ? "u15" : op == Op::nextafter ? "" : "u10";
  return fmt::format("Sleef_{}_{}{}{}_{}{}", bytes == 16 ? "cinz" : "finz", ir::name(op),
                     type.dtype == DType::float64 ? 'd' : 'f', type.lanes, accuracy, extension);
}

using OnVectors = std::function<Operand(const std::vector<Operand>&)>;

/// Applies what exists only at the register's width, filling or cutting the operands to fit.
Operand by_registers(Writer& w, const Target& target, const std::vector<Operand>& operands, const OnVectors& apply) {
  const ValueType type = operands[0].type;
  const int native = target.register_bytes() / static_cast<int>(itemsize(type.dtype));
  const auto on_lanes = [&](int count, int first) {
    std::vector<Operand> parts = operands;
    for (Operand& x : parts) {
      x = type.lanes == 0 ? w.splat(x, count) : w.shuffle(x, x, count, [&](int i) { return (first + i) % type.lanes; });
    }
    return by_registers(w, target, parts, apply);
  };
  if (type.lanes == native) return apply(operands);
  if (type.lanes == 0) return w.first_lane(on_lanes(native, 0));
  const int count = std::max(native, type.lanes / 2);
  const Operand low = on_lanes(count, 0);
  return w.shuffle(low, count < type.lanes ? on_lanes(count, count) : low, type.lanes, std::identity());
}

Operand call_sleef(Writer& w, const Target& target, Op op, const std::vector<Operand>& operands) {
  return by_registers(w, target, operands, [&](const std::vector<Operand>& x) {
    return w.call(x[0].type, sleef_name(target, op, x[0].type), x);
  });
}

/// sign^k / (first + step k)! for k < count.
std::vector<double> taylor_series(int first, int step, int count, double sign = 1) {
  std::vector<double> terms(count);
  for (int k = 0; k < count; ++k)
    terms[k] = static_cast<double>(std::pow(sign, k) / std::tgamma(first + step * k + 1.0L));
  return terms;
}

/// The coefficients of the polynomial that equals f at so many of Chebyshev's points in an interval.
std::vector<double> interpolated(int count, long double low, long double high, long double (*f)(long double)) {
  std::vector<long double> points(count);
  for (int i = 0; i < count; ++i)
    points[i] = std::lerp(low, high, (1 + std::cos(std::numbers::pi_v<long double> * (i + 0.5L) / count)) / 2);
  // Newton's divided differences, which are then multiplied out.
  std::vector<long double> terms = ir::mapped(points, f);
  for (int order = 1; order < count; ++order) {
    for (int i = count - 1; i >= order; --i) terms[i] = (terms[i] - terms[i - 1]) / (points[i] - points[i - order]);
  }
  for (int order = count - 1; order-- > 0;) {
    for (int i = order; i + 1 < count; ++i) terms[i] -= points[order] * terms[i + 1];
  }
  return {terms.begin(), terms.end()};
}

template <class Real>
class Elementary {
 public:
  Elementary(Writer& writer, const Target& target, const ValueType& type)
      : w_(writer), target_(target), reals_(type), integers_(type.with(is_double ? DType::int64 : DType::int32)) {}

  Operand operator()(Op op, const std::vector<Operand>& x) {
    if (op == Op::log) return logarithm(x[0]);
    if (op == Op::log1p) return logarithm_of_one_more(x[0]);
    // The reductions of these arguments rely on exact products.
    if (target_.machine.fma) {
      if (op == Op::hypot) return hypotenuse(x[0], x[1]);
      if (op == Op::erf) return error_function(x[0]);
      if (op == Op::exp) return exponential(x[0]);
      if (op == Op::tanh) return hyperbolic_tangent(x[0]);
      if (op == Op::sin || op == Op::cos) return sinusoid(op, x[0]);
    }
    return call_sleef(w_, target_, op, x);
  }

 private:
  using Limits = std::numeric_limits<Real>;
  static constexpr bool is_double = sizeof(Real) == 8;
  using Bits = std::conditional_t<is_double, std::int64_t, std::int32_t>;
  static constexpr int fraction_bits = Limits::digits - 1;
  static constexpr long double ln2 = std::numbers::ln2_v<long double>;
  /// A sum with this is rounded to a whole number, which is then in its last bits with the bias of an exponent.
  static constexpr double rounder = 1.5 * (Bits{1} << fraction_bits) + (Limits::max_exponent - 1);

  // x = 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). With s = f / (2 + f) and h = f^2 / 2,
  //
  //   log(1 + f) = 2 atanh(s) = f - h + s (h + 2 s^2 / 3 + 2 s^4 / 5 + ...)
  //
  // f is exact, and all that is rounded is small beside it. s^2 is below 0.03.
  Operand logarithm(const Operand& x, const std::optional<Operand>& correction = {}) {
    const bool splits_natively = target_.register_bytes() == 64;
    const auto [e, f] = splits_natively ? native_exponent_and_fraction(x) : exponent_and_fraction(x);
    const Operand s = w_.binary("fdiv", f, plus(f, number(2)));
    const Operand h = times(times(f, number(0.5)), f);
    const Operand z = times(s, s);
    static const std::vector<double> coefficients = interpolated(is_double ? 7 : 4, 0, 0.0295L, [](long double square) {
      long double sum = 0;
      for (int k = 16; k > 0; --k) sum = sum * square + 2.0L / (2 * k + 1);
      return sum;
    });
    const Operand series = polynomial(coefficients, z);

    // The leading part of log 2 is short enough for its product with e to be exact.
    const long double leading = std::floor(0x1p12L * ln2) / 0x1p12L;
    const Operand small = multiply_add(
        s, multiply_add(series, z, h),
        correction ? multiply_add(e, number(ln2 - leading), *correction) : times(e, number(ln2 - leading)));
    Operand result = multiply_add(e, number(leading), minus(f, minus(h, small)));
    if (splits_natively && !correction) return result;

    const Operand of_positive = w_.select(w_.compare("fcmp olt", x, number(Limits::infinity())), result, x);
    const Operand of_rest =
        w_.select(w_.compare("fcmp oeq", x, number(0)), number(-Limits::infinity()), number(Limits::quiet_NaN()));
    return w_.select(w_.compare("fcmp ogt", x, number(0)), of_positive, of_rest);
  }

  // What the sum with 1 loses is put back by the slope.
  Operand logarithm_of_one_more(const Operand& x) {
    const Operand sum = plus(x, number(1));
    const Operand result = logarithm(sum, w_.binary("fdiv", minus(x, minus(sum, number(1))), sum));
    return w_.select(w_.compare("fcmp oeq", sum, number(1)), x, result);
  }

  /// By AVX-512, with the same bits. For 0 and infinity e is infinite, and for a negative x the fraction is NaN.
  std::pair<Operand, Operand> native_exponent_and_fraction(const Operand& x) {
    const auto part = [&](std::string_view name, const std::vector<Writer::Argument>& mode) {
      return by_registers(w_, target_, {x}, [&](const std::vector<Operand>& whole) -> Operand {
        const auto& [type, value] = whole[0];
        const std::vector<Writer::Argument> in_all_lanes{
            {type.text(), "poison"}, {fmt::format("i{}", type.lanes), "-1"}, {"i32", "4"}};
        return {type, w_.call(type.text(), fmt::format("llvm.x86.avx512.mask.{}.p{}.512", name, is_double ? 'd' : 's'),
                              ir::joined(ir::joined(std::vector<Writer::Argument>{{type.text(), value}}, mode),
                                         in_all_lanes))};
      });
    };
    const Operand e = part("getexp", {});
    const Operand from_one_to_two = part("getmant", {{"i32", "8"}});
    const Operand is_high = w_.compare("fcmp oge", from_one_to_two, number(std::numbers::sqrt2_v<Real>));
    return {w_.select(is_high, plus(e, number(1)), e),
            multiply_add(from_one_to_two, w_.select(is_high, number(0.5), number(1)), number(-1))};
  }

  std::pair<Operand, Operand> exponent_and_fraction(const Operand& x) {
    constexpr auto shift = static_cast<Real>(Bits{1} << fraction_bits);
    constexpr auto lowest = std::bit_cast<Bits>(std::numbers::sqrt2_v<Real> / 2);
    const Operand is_subnormal = w_.compare("fcmp olt", x, number(Limits::min()));
    const Operand normal = times(x, w_.select(is_subnormal, number(shift), number(1)));
    const Operand bits = w_.binary("add", bits_of(normal), integer(std::bit_cast<Bits>(Real{1}) - lowest));
    const Operand fraction =
        w_.binary("add", w_.binary("and", bits, integer((Bits{1} << fraction_bits) - 1)), integer(lowest));
    // Below AVX-512 no instruction converts 64-bit integers, so the exponent becomes the last bits of a large number.
    const Operand shifted =
        w_.binary("or", w_.binary("lshr", bits, integer(fraction_bits)), integer(std::bit_cast<Bits>(shift)));
    const double offset = double{shift} + Limits::max_exponent - 1;
    return {minus(real_of(shifted), w_.select(is_subnormal, number(offset + fraction_bits), number(offset))),
            minus(real_of(fraction), number(1))};
  }

  // exp(x) = 2^k exp(r), with |r| <= log(2) / 2. The power is two factors, so that the result may be subnormal.
  Operand exponential(const Operand& argument) {
    constexpr double beyond_range = Limits::max_exponent;
    const Operand low = at_most(argument, beyond_range);
    const Operand x = w_.select(w_.compare("fcmp olt", low, number(-beyond_range)), number(-beyond_range), low);
    const Operand rounded = multiply_add(x, number(1 / ln2), number(rounder));
    const Operand k = minus(rounded, number(rounder));
    const Operand r = less_multiple(x, k, {ln2, ln2 - static_cast<Real>(ln2)});
    const Operand change = multiply_add(polynomial(taylor_series(2, 1, is_double ? 12 : 6), r), times(r, r), r);
    const Operand half = multiply_add(k, number(0.5), number(rounder));
    const Operand first = power_of_two(half);
    return times(multiply_add(change, first, first), power_of_two(minus(rounded, minus(half, number(rounder)))));
  }

  // |x| = k log(2) / 2 + r, with r from 0 to log(2) / 2. Lambert's continued fraction gives tanh(r) = O / E, so with
  // h = (2^k - 1) / 2 the addition formula is a quotient of positive terms, which never exceeds 1:
  //
  //   tanh |x| = N / (N + (E - O)), where N = O + h (E + O)
  Operand hyperbolic_tangent(const Operand& x) {
    const Operand size = at_most(magnitude(x), 20);
    const Operand rounded = plus(multiply_add(size, number(2 / ln2), number(-0.499)), number(rounder - 1));
    const Operand r = less_multiple(size, minus(rounded, number(rounder - 1)), {ln2 / 2});
    const Operand z = times(r, r);
    using List = std::vector<double>;
    const List odd_terms = is_double ? List{5. / 39, 2. / 715, 1. / 135135} : List{2. / 21};
    const List even_terms = is_double ? List{6. / 13, 10. / 429, 4. / 19305} : List{3. / 7, 1. / 105};
    const Operand odd = multiply_add(polynomial(odd_terms, z), times(r, z), r);
    const Operand even = multiply_add(polynomial(even_terms, z), z, number(1));
    const Operand h = minus(power_of_two(rounded), number(0.5));
    const Operand numerator = multiply_add(h, plus(even, odd), odd);
    return with_sign_flipped(w_.binary("fdiv", numerator, plus(numerator, minus(even, odd))), bits_of(x));
  }

  // |x| = k pi / 2 + r, with |r| <= pi / 4. A cosine is the sine of the next quadrant, so the two share their work.
  Operand sinusoid(Op op, const Operand& x) {
    const Operand size = magnitude(x);
    const Operand rounded = multiply_add(size, number(2 / std::numbers::pi), number(rounder + 1));
    const std::vector<long double> quarter_turn =
        is_double ? std::vector{0x1.921fb54442d18p0L, 0x1.1a62633145c07p-54L, -0x1.f1976b7ed8fbcp-110L}
                  : std::vector{0x1.921fb6p0L, -0x1.777a5cp-25L, -0x1.ee59dap-50L};
    const Operand r = less_multiple(size, minus(rounded, number(rounder + 1)), quarter_turn);
    const Operand z = times(r, r);
    const Operand sine =
        multiply_add(polynomial(taylor_series(3, 2, is_double ? 8 : 4, -1), z), times(z, negated(r)), r);
    const Operand cosine =
        multiply_add(polynomial(taylor_series(2, 2, is_double ? 8 : 5, -1), z), negated(z), number(1));

    const Operand quadrant = w_.binary("add", bits_of(rounded), integer(op == Op::cos ? 1 : 0));
    const auto as_sign = [&](int bit) { return w_.binary("shl", quadrant, integer(8 * sizeof(Real) - 1 - bit)); };
    const Operand positive = w_.select(w_.compare("icmp slt", as_sign(0), integer(0)), cosine, sine);
    const Operand near =
        with_sign_flipped(positive, op == Op::cos ? as_sign(1) : w_.binary("xor", as_sign(1), bits_of(x)));
    const Operand is_far = w_.compare("fcmp ogt", size, number(is_double ? 0x1p24 : 0x1p12));
    return w_.rarely(is_far, [&] { return call_sleef(w_, target_, op, {x}); }, near);
  }

  Operand hypotenuse(const Operand& a, const Operand& b) {
    const Operand square = multiply_add(a, a, times(b, b));
    const Operand is_small = w_.compare("fcmp olt", square, number(Limits::min() / Limits::epsilon()));
    const Operand is_nonzero = w_.compare("fcmp one", plus(magnitude(a), magnitude(b)), number(0));
    const Operand is_out_of_range =
        w_.binary("or", w_.compare("fcmp ugt", square, number(Limits::max())), w_.binary("and", is_small, is_nonzero));
    const Operand root = w_.call(reals_, "llvm.sqrt." + reals_.suffix(), {square});
    return w_.rarely(is_out_of_range, [&] { return call_sleef(w_, target_, Op::hypot, {a, b}); }, root);
  }

  // Below 1, erf(x) = x + x P(x^2). From there to 6, it is 1 - exp(-x^2) Q(t), where t = 2.7 - 11.1 / (x + 2).
  Operand error_function(const Operand& x) {
    static const std::vector<double> near_terms =
        interpolated(is_double ? 13 : 7, 0, 1, [](long double z) { return std::erf(std::sqrt(z)) / std::sqrt(z) - 1; });
    static const std::vector<double> far_terms = interpolated(is_double ? 18 : 8, -1, 1.32L, [](long double t) {
      const long double at = 11.1 / (2.7 - t) - 2;
      return std::erfc(at) * std::exp(at * at);
    });
    const Operand size = at_most(magnitude(x), 6);
    const Operand z = times(size, size);
    const Operand near = multiply_add(polynomial(near_terms, z), size, size);
    const Operand t = minus(number(2.7), w_.binary("fdiv", number(11.1), plus(size, number(2))));
    const Operand far = multiply_add(negated(exponential(negated(z))), polynomial(far_terms, t), number(1));
    return with_sign_flipped(w_.select(w_.compare("fcmp olt", size, number(1)), near, far), bits_of(x));
  }

  [[nodiscard]] Operand number(long double value) const { return literal(static_cast<double>(value), reals_); }
  [[nodiscard]] Operand integer(Bits value) const { return literal(Array::scalar(value), reals_.lanes); }
  Operand bits_of(const Operand& x) { return w_.cast("bitcast", x, integers_); }
  Operand real_of(const Operand& bits) { return w_.cast("bitcast", bits, reals_); }
  Operand plus(const Operand& a, const Operand& b) { return w_.binary("fadd", a, b); }
  Operand minus(const Operand& a, const Operand& b) { return w_.binary("fsub", a, b); }
  Operand times(const Operand& a, const Operand& b) { return w_.binary("fmul", a, b); }
  Operand negated(const Operand& x) { return {reals_, w_.define("fneg {}", x.typed())}; }
  Operand magnitude(const Operand& x) { return w_.call(reals_, "llvm.fabs." + reals_.suffix(), {x}); }

  Operand multiply_add(const Operand& a, const Operand& b, const Operand& c) {
    return target_.machine.fma ? w_.call(reals_, "llvm.fma." + reals_.suffix(), {a, b, c}) : plus(times(a, b), c);
  }

  /// NaN stays.
  Operand at_most(const Operand& x, double bound) {
    return w_.select(w_.compare("fcmp ogt", x, number(bound)), number(bound), x);
  }

  /// Where the first of `bits` is set.
  Operand with_sign_flipped(const Operand& x, const Operand& bits) {
    return real_of(w_.binary("xor", bits_of(x), w_.binary("and", bits, integer(std::numeric_limits<Bits>::min()))));
  }

  /// Of the whole number that has been added to `rounder`.
  Operand power_of_two(const Operand& rounded) {
    return real_of(w_.binary("shl", bits_of(rounded), integer(fraction_bits)));
  }

  /// x - k c, for a constant c that is given as a sum of ever smaller parts.
  Operand less_multiple(Operand x, const Operand& k, const std::vector<long double>& parts) {
    for (const long double part : parts) x = multiply_add(k, number(-part), x);
    return x;
  }

  /// The lowest power comes first. Estrin's scheme has a shorter chain of operations than Horner's.
  Operand polynomial(const std::vector<double>& coefficients, Operand z) {
    std::vector<Operand> terms = ir::mapped(coefficients, [&](double coefficient) { return number(coefficient); });
    for (; terms.size() > 1; z = times(z, z)) {
      std::vector<Operand> pairs;
      for (std::size_t i = 0; i < terms.size(); i += 2)
        pairs.push_back(i + 1 < terms.size() ? multiply_add(terms[i + 1], z, terms[i]) : terms[i]);
      terms = std::move(pairs);
    }
    return terms[0];
  }

  Writer& w_;
  const Target& target_;
  ValueType reals_;
  ValueType integers_;
};

}  // namespace

Operand write_elementary_function(Writer& w, const Target& target, Op op, const std::vector<Operand>& operands) {
  const ValueType& type = operands[0].type;
  if (type.dtype == DType::float32) return Elementary<float>(w, target, type)(op, operands);
  return Elementary<double>(w, target, type)(op, operands);
}

}  // namespace wholestep::codegen::llvm
