#include <array>
#include <cmath>
#include <functional>

#include "ir/check.h"
#include "ir/ops/elements.h"
#include "ir/ops/elementwise_derivatives.h"

namespace wholestep::ir {
namespace {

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
constexpr OpRules pointwise(Op op, std::string_view name, Function /*unused*/) {
  using Rules = Pointwise<domain, arity, Function>;
  return {op, name, Rules::infer, Rules::evaluate, elementwise_tangent, elementwise_transpose};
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

constexpr OpRules select_rules{
    .op = Op::select,
    .name = "select",
    .infer =
        [](const Node& node, const Types& operands) {
          expect_operands(node, 3);
          if (operands[0].dtype != DType::boolean) {
            reject(node, "the condition must be bool, not {}", to_string(operands[0].dtype));
          }
          if (operands[1].dtype != operands[2].dtype) {
            reject(node, "mixes {} with {}", to_string(operands[1].dtype), to_string(operands[2].dtype));
          }
          return Types{{operands[1].dtype, broadcast_shape(node, mapped(operands, std::mem_fn(&Type::shape)))}};
        },
    .evaluate =
        [](const Node& node, const Inputs& operands) {
          Array result(node.type().dtype, node.type().shape);
          const std::span conditions = operands[0]->values<bool>();
          for_each_element(result.shape(), [&](const Coordinates& at, std::int64_t offset) {
            const Array& chosen = *operands[conditions[offset_of(operands[0]->shape(), at)] ? 1 : 2];
            copy_element(chosen, offset_of(chosen.shape(), at), result, offset);
          });
          return only(std::move(result));
        },
    .tangent = elementwise_tangent,
    .transpose = elementwise_transpose};

constexpr OpRules convert_rules{
    .op = Op::convert,
    .name = "convert",
    .infer =
        [](const Node& node, const Types& operands) {
          expect_operands(node, 1);
          return Types{{node.get<Target>().type.dtype, operands[0].shape}};
        },
    .evaluate = [](const Node& node, const Inputs& operands) { return only(operands[0]->astype(node.type().dtype)); },
    .tangent = elementwise_tangent,
    .transpose = elementwise_transpose};

// Elementary functions are real. Their complex forms are compositions of these, in the frontend.
constexpr std::array elementwise_ops{
    pointwise<numbers, 2>(Op::add, "add", Wrapping<std::plus<>>()),
    pointwise<numbers, 2>(Op::subtract, "subtract", Wrapping<std::minus<>>()),
    pointwise<numbers, 2>(Op::multiply, "multiply", Wrapping<std::multiplies<>>()),
    pointwise<inexact, 2>(Op::scale, "scale", []<class T>(T a, T b) { return a == T{} || b == T{} ? T{} : a * b; }),
    pointwise<inexact, 2>(Op::divide, "divide", std::divides<>()),
    pointwise<integers, 2>(Op::modulo, "modulo", modulo),
    pointwise<numbers, 1>(Op::negate, "negate", Wrapping<std::negate<>>()),
    pointwise<floats, 3>(Op::fma, "fma", [](auto a, auto b, auto c) { return std::fma(a, b, c); }),
    pointwise<ordered, 2>(Op::minimum, "minimum", [](auto a, auto b) { return a < b || std::isnan(a) ? a : b; }),
    pointwise<ordered, 2>(Op::maximum, "maximum", [](auto a, auto b) { return a > b || std::isnan(a) ? a : b; }),
    pointwise<floats, 1>(Op::abs, "abs", [](auto x) { return std::abs(x); }),
    pointwise<floats, 1>(Op::sqrt, "sqrt", [](auto x) { return std::sqrt(x); }),
    pointwise<floats, 1>(Op::floor, "floor", [](auto x) { return std::floor(x); }),
    pointwise<floats, 1>(Op::exp, "exp", [](auto x) { return std::exp(x); }),
    pointwise<floats, 1>(Op::log, "log", [](auto x) { return std::log(x); }),
    pointwise<floats, 1>(Op::sin, "sin", [](auto x) { return std::sin(x); }),
    pointwise<floats, 1>(Op::cos, "cos", [](auto x) { return std::cos(x); }),
    pointwise<floats, 1>(Op::tan, "tan", [](auto x) { return std::tan(x); }),
    pointwise<floats, 1>(Op::tanh, "tanh", [](auto x) { return std::tanh(x); }),
    pointwise<floats, 2>(Op::pow, "pow", [](auto a, auto b) { return std::pow(a, b); }),
    pointwise<floats, 2>(Op::atan2, "atan2", [](auto y, auto x) { return std::atan2(y, x); }),
    pointwise<floats, 2>(Op::hypot, "hypot", [](auto a, auto b) { return std::hypot(a, b); }),
    pointwise<ordered, 2>(Op::less, "less", std::less<>()),
    pointwise<ordered, 2>(Op::less_equal, "less_equal", std::less_equal<>()),
    pointwise<anything, 2>(Op::equal, "equal", std::equal_to<>()),
    pointwise<booleans, 2>(Op::logical_and, "and", std::logical_and<>()),
    pointwise<booleans, 2>(Op::logical_or, "or", std::logical_or<>()),
    pointwise<booleans, 1>(Op::logical_not, "not", std::logical_not<>()),
    select_rules,
    convert_rules,
    pointwise<floats, 2>(Op::complex, "complex", [](auto re, auto im) { return std::complex(re, im); }),
    pointwise<complexes, 1>(Op::real, "real", [](auto z) { return z.real(); }),
    pointwise<complexes, 1>(Op::imag, "imag", [](auto z) { return z.imag(); }),
    pointwise<complexes, 1>(Op::conjugate, "conjugate", [](auto z) { return std::conj(z); }),
    pointwise<anything, 1>(Op::stop_gradient, "stop_gradient", [](auto x) { return x; }),
    pointwise<anything, 1>(Op::probe, "probe", [](auto x) { return decltype(x)(); }),
};

}  // namespace

std::span<const OpRules> elementwise_rules() { return elementwise_ops; }

Array identity_of(Op combine, DType dtype) {
  if (combine == Op::add) return {dtype, {}};
  check(combine == Op::minimum || combine == Op::maximum, "the op has no identity");
  // Conversion saturates, so for integers these are the extremes.
  return Array::scalar(combine == Op::minimum ? HUGE_VAL : -HUGE_VAL).astype(dtype);
}

}  // namespace wholestep::ir
