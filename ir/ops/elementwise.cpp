#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

#include "ir/check.h"
#include "ir/ops/elements.h"
#include "ir/ops/formula.h"

namespace wholestep::ir {
namespace {

using namespace formula;

/// The element types that an op accepts.
enum Domain : unsigned {
  booleans = 1,
  integers = 2,
  floats = 4,
  complexes = 8,
  ordered = integers | floats,
  inexact = floats | complexes,
  numbers = ordered | complexes,
  anything = booleans | numbers,
};

constexpr bool contains(Domain domain, DType dtype) {
  const Domain kind = is_complex(dtype)   ? complexes
                      : is_float(dtype)   ? floats
                      : is_integer(dtype) ? integers
                                          : booleans;
  return (domain & kind) != 0;
}

/// An op that applies the scalar `Function` to `arity` operands of one element type in `domain`.
template <Domain domain, std::size_t arity, class Function>
struct Pointwise {
  template <class T>
  static auto apply(const std::array<T, arity>& arguments) {
    return std::apply(Function{}, arguments);
  }

  static Types infer(const Node& node, const Types& operands) {
    expect_operands(node, arity);
    const DType dtype = operands[0].dtype;
    for (const Type& operand : operands) {
      if (operand.dtype != dtype) reject(node, "mixes {} with {}", to_string(dtype), to_string(operand.dtype));
    }
    const DType result = dispatch(dtype, [&]<class T>(T) -> DType {
      if constexpr (contains(domain, dtype_of<T>)) return dtype_of<decltype(apply<T>({}))>;
      reject(node, "does not take {}", to_string(dtype));
    });
    return {{result, broadcast_shape(node, mapped(operands, std::mem_fn(&Type::shape)))}};
  }

  template <class T>
  static void fill(Array& result, const Inputs& operands) {
    std::array<Array, arity> whole;
    for (std::size_t k = 0; k < arity; ++k) whole[k] = broadcast_elements(*operands[k], result.shape());
    const std::span out = result.values<decltype(apply<T>({}))>();
    std::array<T, arity> arguments{};
    for (std::size_t i = 0; i < out.size(); ++i) {
      for (std::size_t k = 0; k < arity; ++k) arguments[k] = whole[k].template values<T>()[i];
      out[i] = apply(arguments);
    }
  }

  static std::vector<Array> evaluate(const Node& node, const Inputs& operands) {
    Array result(node.type().dtype, node.type().shape);
    dispatch(operands[0]->dtype(), [&]<class T>(T) {
      if constexpr (contains(domain, dtype_of<T>)) fill<T>(result, operands);
    });
    return only(std::move(result));
  }
};

template <Domain domain, std::size_t arity, class Function>
constexpr OpRules pointwise(Op op, std::string_view name, Arithmetic arithmetic, Function /*unused*/,
                            Derivatives derivatives, Planes planes) {
  using Rules = Pointwise<domain, arity, Function>;
  return {op, name, arithmetic, Rules::infer, Rules::evaluate, derivatives, planes};
}

/// Of real or integer operands.
template <Domain domain, std::size_t arity, class Function>
  requires((domain & complexes) == 0)
constexpr OpRules pointwise(Op op, std::string_view name, Arithmetic arithmetic, Function function,
                            Derivatives derivatives) {
  return pointwise<domain, arity>(op, name, arithmetic, function, derivatives, Planes::none);
}

/// These are real. Their complex forms are compositions of them, in the frontend.
template <std::size_t arity, class Function>
constexpr OpRules elementary(Op op, std::string_view name, Function function, Derivatives derivatives) {
  return pointwise<floats, arity>(op, name, Arithmetic::elementary, function, derivatives);
}

/// Integers wrap around on overflow.
template <class Operation>
struct Wrapping {
  template <class T, class... Rest>
  T operator()(T first, Rest... rest) const {
    if constexpr (std::is_integral_v<T>) {
      using Bits = std::make_unsigned_t<T>;
      return static_cast<T>(Operation{}(static_cast<Bits>(first), static_cast<Bits>(rest)...));
    } else {
      return Operation{}(first, rest...);
    }
  }
};

// The result has the sign of b, and is 0 for b = 0.
constexpr auto modulo = []<class T>(T a, T b) -> T {
  if (b == 0 || b == -1) return 0;
  const T rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
};

// It is 0 for b = 0.
constexpr auto floor_quotient = []<class T>(T a, T b) -> T {
  if (b == 0 || b == -1) return Wrapping<std::multiplies<>>()(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
};

template <class T>
bool is_within_width(T count) {
  return count >= 0 && count <= std::numeric_limits<T>::digits;
}

Types infer_select(const Node& node, const Types& operands) {
  expect_operands(node, 3);
  if (operands[0].dtype != DType::boolean)
    reject(node, "the condition must be bool, not {}", to_string(operands[0].dtype));
  if (operands[1].dtype != operands[2].dtype) {
    reject(node, "mixes {} with {}", to_string(operands[1].dtype), to_string(operands[2].dtype));
  }
  return {{operands[1].dtype, broadcast_shape(node, mapped(operands, std::mem_fn(&Type::shape)))}};
}

std::vector<Array> evaluate_select(const Node& node, const Inputs& operands) {
  Array result(node.type().dtype, node.type().shape);
  const std::span conditions = operands[0]->values<bool>();
  for_each_element(result.shape(), [&](const Coordinates& at, std::int64_t offset) {
    const Array& chosen = *operands[conditions[offset_of(operands[0]->shape(), at)] ? 1 : 2];
    copy_element(chosen, offset_of(chosen.shape(), at), result, offset);
  });
  return only(std::move(result));
}

Types infer_convert(const Node& node, const Types& operands) {
  expect_operands(node, 1);
  return {{node.get<Target>().type.dtype, operands[0].shape}};
}

std::vector<Array> evaluate_convert(const Node& node, const Inputs& operands) {
  return only(operands[0]->astype(node.type().dtype));
}

Formula cotangent_of(const Transposition& at) { return {&at.builder, at.cotangent}; }
Formula known(const Transposition& at, int operand) { return {&at.builder, at.node.operands[operand]}; }

Tangent same_cotangent(const Transposition& at, int /*operand*/) { return at.cotangent; }
Tangent same_op_on_cotangent(const Transposition& at, int /*operand*/) {
  return apply(at.node.op, cotangent_of(at)).value;
}
Tangent converted_back(const Transposition& at, int /*operand*/) {
  return cotangent_of(at).as(known(at, 0).dtype()).value;
}

constexpr Derivatives of_sum{
    Slope::bounded, [](const Linearisation& at) { return sum_of_terms(at, [](const Formula& t, int) { return t; }); },
    same_cotangent, shows_faults};

constexpr Derivatives of_difference{Slope::bounded,
                                    [](const Linearisation& at) {
                                      if (at.tangents[0] && at.tangents[1]) return same_op_on_tangents(at);
                                      return sum_of_terms(
                                          at, [](const Formula& t, int which) { return which == 0 ? t : -t; });
                                    },
                                    [](const Transposition& at, int operand) -> Tangent {
                                      return operand == 0 ? at.cotangent : (-cotangent_of(at)).value;
                                    },
                                    shows_faults};

constexpr Derivatives of_product(Slope slope, Derivatives::FaultRule faults) {
  const auto partial = [](const Point& p) { return p.other(); };
  const auto transpose = [](const Transposition& at, int operand) {
    return at.linear[1 - operand] ? Tangent() : apply(at.node.op, conj(known(at, 1 - operand)), cotangent_of(at)).value;
  };
  return {slope, by_partials<decltype(partial)>, transpose, faults};
}

Tangent tangent_of_quotient(const Linearisation& at) {
  const auto partial = [](const Point& p) { return p.which == 0 ? p.y.number(1) / p.b : -ratio(p.y, p.b); };
  if (at.guarded) return by_partials<decltype(partial)>(at);
  const Formula a{&at.builder, at.node.operands[0]};
  const Formula b{&at.builder, at.node.operands[1]};
  if (!at.tangents[1]) return (Formula{&at.builder, *at.tangents[0]} / b).value;
  // Where many numerators share a denominator, an adjoint that computes their quotients again divides only once.
  const Formula reciprocal = b.number(1) / b;
  const Formula y = at.builder.type(b.value) == at.node.type() ? Formula{&at.builder, at.result} : a * reciprocal;
  const Tangent change = sum_of_terms(at, [&](const Formula& t, int which) { return which == 0 ? t : -(y * t); });
  return (Formula{&at.builder, *change} * reciprocal).value;
}

// A fault of the numerator shows, which the pass that places guards knows.
constexpr Derivatives of_quotient{Slope::steep_in_last, tangent_of_quotient,
                                  [](const Transposition& at, int) {
                                    return at.linear[1] ? Tangent() : (cotangent_of(at) / conj(known(at, 1))).value;
                                  },
                                  hides_faults};

constexpr Derivatives of_selection = linear_op(
    [](const Transposition& at, int operand) -> Tangent {
      const Formula zero = cotangent_of(at).number(0);
      return where(known(at, 0), operand == 1 ? cotangent_of(at) : zero, operand == 1 ? zero : cotangent_of(at)).value;
    },
    hides_faults);

constexpr Derivatives of_conversion{
    Slope::bounded,
    [](const Linearisation& at) -> Tangent { return at.builder.convert(*at.tangents[0], at.node.type().dtype); },
    converted_back, [](const Node& node) { return is_complex(node.type().dtype); }};

constexpr Derivatives of_complex{Slope::bounded,
                                 [](const Linearisation& at) {
                                   if (at.tangents[0] && at.tangents[1]) return same_op_on_tangents(at);
                                   return sum_of_terms(at, [&](const Formula& t, int which) {
                                     return which == 0 ? t.as(at.node.type().dtype) : times_i(t);
                                   });
                                 },
                                 [](const Transposition& at, int operand) -> Tangent {
                                   return apply(operand == 0 ? Op::real : Op::imag, cotangent_of(at)).value;
                                 },
                                 shows_faults};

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

/// With no cancellation near either root.
Formula one_less_square(const Formula& x) { return (x.number(1) - x) * (x.number(1) + x); }

Formula slope_of_erf(const Formula& x) { return x.number(2 * std::numbers::inv_sqrtpi) * apply(Op::exp, -(x * x)); }

Formula partial_of_copysign(const Point& p) {
  const auto sign = [&](const Formula& x) { return apply(Op::copysign, p.y.number(1), x); };
  return p.which == 0 ? sign(p.a) * sign(p.b) : p.y.number(0);
}

Formula partial_of_power(const Point& p) {
  if (p.which == 1) return apply(Op::scale, p.y, apply(Op::log, p.a));
  return apply(Op::scale, p.b, apply(Op::pow, p.a, p.b - p.y.number(1)));
}

Formula partial_of_angle(const Point& p) {
  return ratio(ratio(p.which == 0 ? p.b : -p.a, apply(Op::hypot, p.a, p.b)), apply(Op::hypot, p.a, p.b));
}

constexpr Arithmetic ordinary = Arithmetic::ordinary;
constexpr Arithmetic commutative = Arithmetic::commutative;

}  // namespace

constinit decltype(elementwise_rules) elementwise_rules{
    pointwise<numbers, 2>(Op::add, "add", commutative, Wrapping<std::plus<>>(), of_sum, Planes::mixed),
    pointwise<numbers, 2>(Op::subtract, "subtract", ordinary, Wrapping<std::minus<>>(), of_difference, Planes::mixed),
    pointwise<numbers, 2>(Op::multiply, "multiply", commutative, Wrapping<std::multiplies<>>(),
                          of_product(Slope::bounded, shows_faults), Planes::mixed),
    pointwise<inexact, 2>(
        Op::scale, "scale", ordinary, []<class T>(T a, T b) { return a == T{} || b == T{} ? T{} : a * b; },
        of_product(Slope::steep, hides_faults), Planes::mixed),
    pointwise<inexact, 2>(Op::divide, "divide", ordinary, std::divides<>(), of_quotient, Planes::mixed),
    pointwise<integers, 2>(Op::modulo, "modulo", ordinary, modulo, zero_derivative),
    pointwise<integers, 2>(Op::floor_divide, "floor_divide", ordinary, floor_quotient, zero_derivative),
    pointwise<numbers, 1>(Op::negate, "negate", ordinary, Wrapping<std::negate<>>(),
                          linear_op(same_op_on_cotangent, shows_faults), Planes::separate),
    pointwise<floats, 3>(
        Op::fma, "fma", ordinary, [](auto a, auto b, auto c) { return std::fma(a, b, c); }, never_differentiated),
    pointwise<ordered, 2>(
        Op::minimum, "minimum", ordinary, [](auto a, auto b) { return a < b || std::isnan(a) ? a : b; },
        partials(Slope::bounded, hides_faults, [](const Point& p) { return share_of_lesser(p.own(), p.other()); })),
    pointwise<ordered, 2>(
        Op::maximum, "maximum", ordinary, [](auto a, auto b) { return a > b || std::isnan(a) ? a : b; },
        partials(Slope::bounded, hides_faults, [](const Point& p) { return share_of_lesser(p.other(), p.own()); })),
    pointwise<floats, 1>(
        Op::abs, "abs", ordinary, [](auto x) { return std::abs(x); },
        partials(Slope::bounded, hides_faults,
                 [](const Point& p) {
                   return (p.y.number(0) < p.a).as(p.y.dtype()) - (p.a < p.y.number(0)).as(p.y.dtype());
                 })),
    pointwise<floats, 1>(
        Op::sqrt, "sqrt", ordinary, [](auto x) { return std::sqrt(x); },
        partials(Slope::steep, hides_faults, [](const Point& p) { return p.y.number(0.5) / p.y; })),
    pointwise<floats, 1>(
        Op::floor, "floor", ordinary, [](auto x) { return std::floor(x); }, zero_derivative),
    pointwise<floats, 2>(
        Op::copysign, "copysign", ordinary, [](auto a, auto b) { return std::copysign(a, b); },
        partials(Slope::bounded, hides_faults, [](const Point& p) { return partial_of_copysign(p); })),
    elementary<1>(
        Op::exp, "exp", [](auto x) { return std::exp(x); },
        partials(Slope::bounded, hides_faults, [](const Point& p) { return p.y; })),
    elementary<1>(
        Op::expm1, "expm1", [](auto x) { return std::expm1(x); },
        partials(Slope::bounded, hides_faults, [](const Point& p) { return apply(Op::exp, p.a); })),
    elementary<1>(
        Op::log, "log", [](auto x) { return std::log(x); },
        partials(Slope::steep, hides_faults, [](const Point& p) { return p.y.number(1) / p.a; })),
    elementary<1>(
        Op::log1p, "log1p", [](auto x) { return std::log1p(x); },
        partials(Slope::steep, hides_faults, [](const Point& p) { return p.y.number(1) / (p.y.number(1) + p.a); })),
    elementary<1>(
        Op::log2, "log2", [](auto x) { return std::log2(x); },
        partials(Slope::steep, hides_faults, [](const Point& p) { return p.y.number(std::numbers::log2e) / p.a; })),
    elementary<1>(
        Op::log10, "log10", [](auto x) { return std::log10(x); },
        partials(Slope::steep, hides_faults, [](const Point& p) { return p.y.number(std::numbers::log10e) / p.a; })),
    elementary<1>(
        Op::sin, "sin", [](auto x) { return std::sin(x); },
        partials(Slope::bounded, shows_faults, [](const Point& p) { return apply(Op::cos, p.a); })),
    elementary<1>(
        Op::cos, "cos", [](auto x) { return std::cos(x); },
        partials(Slope::bounded, shows_faults, [](const Point& p) { return -apply(Op::sin, p.a); })),
    elementary<1>(
        Op::tan, "tan", [](auto x) { return std::tan(x); },
        partials(Slope::bounded, hides_faults, [](const Point& p) { return p.y.number(1) + p.y * p.y; })),
    elementary<1>(
        Op::asin, "asin", [](auto x) { return std::asin(x); },
        partials(Slope::steep, hides_faults,
                 [](const Point& p) { return p.y.number(1) / apply(Op::sqrt, one_less_square(p.a)); })),
    elementary<1>(
        Op::acos, "acos", [](auto x) { return std::acos(x); },
        partials(Slope::steep, hides_faults,
                 [](const Point& p) { return p.y.number(-1) / apply(Op::sqrt, one_less_square(p.a)); })),
    elementary<1>(
        Op::atan, "atan", [](auto x) { return std::atan(x); },
        partials(Slope::bounded, hides_faults,
                 [](const Point& p) { return p.y.number(1) / (p.y.number(1) + p.a * p.a); })),
    elementary<1>(
        Op::sinh, "sinh", [](auto x) { return std::sinh(x); },
        partials(Slope::bounded, hides_faults, [](const Point& p) { return apply(Op::cosh, p.a); })),
    elementary<1>(
        Op::cosh, "cosh", [](auto x) { return std::cosh(x); },
        partials(Slope::bounded, hides_faults, [](const Point& p) { return apply(Op::sinh, p.a); })),
    elementary<1>(
        Op::tanh, "tanh", [](auto x) { return std::tanh(x); },
        partials(Slope::bounded, hides_faults, [](const Point& p) { return sech_squared(p.a); })),
    elementary<1>(
        Op::asinh, "asinh", [](auto x) { return std::asinh(x); },
        partials(Slope::bounded, hides_faults,
                 [](const Point& p) { return p.y.number(1) / apply(Op::hypot, p.a, p.y.number(1)); })),
    elementary<1>(
        Op::acosh, "acosh", [](auto x) { return std::acosh(x); },
        partials(Slope::steep, hides_faults,
                 [](const Point& p) {
                   return p.y.number(1) / (apply(Op::sqrt, p.a - p.y.number(1)) * apply(Op::sqrt, p.a + p.y.number(1)));
                 })),
    elementary<1>(
        Op::atanh, "atanh", [](auto x) { return std::atanh(x); },
        partials(Slope::steep, hides_faults, [](const Point& p) { return p.y.number(1) / one_less_square(p.a); })),
    elementary<1>(
        Op::erf, "erf", [](auto x) { return std::erf(x); },
        partials(Slope::bounded, hides_faults, [](const Point& p) { return slope_of_erf(p.a); })),
    elementary<1>(
        Op::erfc, "erfc", [](auto x) { return std::erfc(x); },
        partials(Slope::bounded, hides_faults, [](const Point& p) { return -slope_of_erf(p.a); })),
    elementary<2>(
        Op::pow, "pow", [](auto a, auto b) { return std::pow(a, b); },
        partials(Slope::steep, hides_faults, [](const Point& p) { return partial_of_power(p); })),
    elementary<2>(
        Op::atan2, "atan2", [](auto y, auto x) { return std::atan2(y, x); },
        partials(Slope::bounded, hides_faults, [](const Point& p) { return partial_of_angle(p); })),
    elementary<2>(
        Op::hypot, "hypot", [](auto a, auto b) { return std::hypot(a, b); },
        partials(Slope::bounded, hides_faults, [](const Point& p) { return ratio(p.own(), p.y); })),
    elementary<2>(
        Op::nextafter, "nextafter", [](auto a, auto b) { return std::nextafter(a, b); },
        partials(Slope::bounded, hides_faults, [](const Point& p) { return p.y.number(p.which == 0 ? 1 : 0); })),
    pointwise<integers, 2>(Op::bitwise_and, "bitwise_and", commutative, std::bit_and<>(), zero_derivative),
    pointwise<integers, 2>(Op::bitwise_or, "bitwise_or", commutative, std::bit_or<>(), zero_derivative),
    pointwise<integers, 2>(Op::bitwise_xor, "bitwise_xor", commutative, std::bit_xor<>(), zero_derivative),
    pointwise<integers, 2>(
        Op::shift_left, "shift_left", ordinary,
        []<class T>(T a, T count) { return is_within_width(count) ? static_cast<T>(a << count) : T{}; },
        zero_derivative),
    pointwise<integers, 2>(
        Op::shift_right, "shift_right", ordinary,
        []<class T>(T a, T count) {
          return static_cast<T>(a >> (is_within_width(count) ? count : std::numeric_limits<T>::digits));
        },
        zero_derivative),
    pointwise<ordered, 2>(Op::less, "less", ordinary, std::less<>(), zero_derivative),
    pointwise<ordered, 2>(Op::less_equal, "less_equal", ordinary, std::less_equal<>(), zero_derivative),
    pointwise<anything, 2>(Op::equal, "equal", commutative, std::equal_to<>(), zero_derivative, Planes::mixed),
    pointwise<booleans, 2>(Op::logical_and, "and", commutative, std::logical_and<>(), zero_derivative),
    pointwise<booleans, 2>(Op::logical_or, "or", commutative, std::logical_or<>(), zero_derivative),
    pointwise<booleans, 1>(Op::logical_not, "not", ordinary, std::logical_not<>(), zero_derivative),
    OpRules{Op::select, "select", ordinary, infer_select, evaluate_select, of_selection, Planes::separate},
    OpRules{Op::convert, "convert", ordinary, infer_convert, evaluate_convert, of_conversion, Planes::mixed},
    pointwise<floats, 2>(
        Op::complex, "complex", ordinary, [](auto re, auto im) { return std::complex(re, im); }, of_complex,
        Planes::mixed),
    pointwise<complexes, 1>(
        Op::real, "real", ordinary, [](auto z) { return z.real(); }, linear_op(converted_back, hides_faults),
        Planes::mixed),
    pointwise<complexes, 1>(
        Op::imag, "imag", ordinary, [](auto z) { return z.imag(); },
        linear_op([](const Transposition& at, int) -> Tangent { return times_i(cotangent_of(at)).value; },
                  hides_faults),
        Planes::mixed),
    pointwise<complexes, 1>(
        Op::conjugate, "conjugate", ordinary, [](auto z) { return std::conj(z); },
        linear_op(same_op_on_cotangent, shows_faults), Planes::mixed),
    pointwise<anything, 1>(
        Op::stop_gradient, "stop_gradient", ordinary, [](auto x) { return x; },
        {Slope::flat, no_tangent, same_cotangent, hides_faults}, Planes::separate),
    pointwise<anything, 1>(
        Op::probe, "probe", ordinary, [](auto x) { return decltype(x)(); }, zero_derivative, Planes::separate),
};

Array identity_of(Op combine, DType dtype) {
  if (combine == Op::add) return {dtype, {}};
  check(combine == Op::minimum || combine == Op::maximum, "the op has no identity");
  // Conversion saturates, so for integers these are the extremes.
  return Array::scalar(combine == Op::minimum ? HUGE_VAL : -HUGE_VAL).astype(dtype);
}

}  // namespace wholestep::ir
