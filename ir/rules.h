#pragma once

#include <fmt/core.h>

#include <array>
#include <string_view>
#include <vector>

#include "ir/builder.h"

namespace wholestep::ir {

using Types = std::vector<Type>;
using Inputs = std::vector<const Array*>;

/// A tangent or a cotangent. Empty stands for zero.
using Tangent = std::optional<Value>;
using Tangents = std::vector<Tangent>;

/// A node that has been added to a builder, and tangents of its operands, of which at least one is not zero.
struct Linearisation {
  Builder& builder;
  const Node& node;
  Value result;
  Tangents tangents;
  /// Whether a partial derivative or a tangent may be infinite or NaN where the other is zero.
  bool guarded = true;

  [[nodiscard]] Value or_zeros(int operand) const {
    return tangents[operand] ? *tangents[operand] : builder.zeros(Type(builder.type(node.operands[operand])));
  }
};

/// A node that is linear in some operands, and a cotangent of its result. Only the other operands have their values.
struct Transposition {
  Builder& builder;
  const Node& node;
  Mask linear;
  Value cotangent;
};

/// The size of an op's derivative.
enum class Slope : std::uint8_t {
  flat,           ///< It is zero wherever it exists.
  bounded,        ///< It is finite wherever the result is.
  steep,          ///< It may be infinite where the result is not, as that of sqrt is at 0.
  steep_in_last,  ///< Likewise, but only by the last operand.
};

struct Derivatives {
  /// The tangent of the result, in a shape that broadcasts to it.
  using TangentRule = Tangent (*)(const Linearisation& at);
  /// The adjoint under Re<a, b> for one operand, in a shape that it broadcasts to; empty if the op is not linear in it.
  using TransposeRule = Tangent (*)(const Transposition& at, int operand);
  /// Whether any element of an operand that is not finite shows in the result. A derivative then needs no guard.
  using FaultRule = bool (*)(const Node& node);

  constexpr Derivatives(Slope slope, TangentRule tangent, TransposeRule transpose, FaultRule shows_faults)
      : slope(slope), tangent(tangent), transpose(transpose), shows_faults(shows_faults) {}

  Slope slope;
  TangentRule tangent;
  TransposeRule transpose;
  FaultRule shows_faults;
};

/// The tangent rule of an op that is linear in all its real and complex operands together.
[[nodiscard]] Tangent same_op_on_tangents(const Linearisation& at);
/// That of an op for which nothing may ask.
[[noreturn]] Tangent no_tangent(const Linearisation& at);
[[nodiscard]] inline Tangent not_linear(const Transposition& /*at*/, int /*operand*/) { return std::nullopt; }
[[nodiscard]] inline bool shows_faults(const Node& /*node*/) { return true; }
[[nodiscard]] inline bool hides_faults(const Node& /*node*/) { return false; }

[[nodiscard]] constexpr Derivatives linear_op(Derivatives::TransposeRule transpose, Derivatives::FaultRule faults) {
  return {Slope::bounded, same_op_on_tangents, transpose, faults};
}

inline constexpr Derivatives zero_derivative{Slope::flat, no_tangent, not_linear, hides_faults};
/// For an op that passes make after differentiation, or that stands only inside a `custom` one.
inline constexpr Derivatives never_differentiated{Slope::bounded, no_tangent, not_linear, hides_faults};

/// What becomes of an op when complex values are split into real planes.
enum class Planes : std::uint8_t {
  none,      ///< It takes and gives no complex value.
  separate,  ///< It applies to each plane alone.
  mixed,     ///< passes/lowering/split_complex.cpp has a formula for it.
};

/// What an elementwise op is to the simplifier and to the back ends.
enum class Arithmetic : std::uint8_t {
  ordinary,
  /// Its operands may change places. Those of a minimum may not: with zeros of both signs, their order shows.
  commutative,
  /// Back ends take it from a library, by its name.
  elementary,
};

/// All that the compiler knows of an op. Nothing has a default, so an op that lacks a rule does not compile.
struct OpRules {
  /// The types of the results. Throws ModelError for operands or attributes that make no sense.
  using Infer = Types (*)(const Node& node, const Types& operands);
  /// The reference semantics: slow, plain, and independent of the code generator.
  using Evaluate = std::vector<Array> (*)(const Node& node, const Inputs& operands);

  constexpr OpRules(Op op, std::string_view name, Access access, Infer infer, Evaluate evaluate,
                    Derivatives derivatives, Planes planes)
      : op(op),
        name(name),
        access(access),
        infer(infer),
        evaluate(evaluate),
        derivatives(derivatives),
        planes(planes) {}
  constexpr OpRules(Op op, std::string_view name, Arithmetic arithmetic, Infer infer, Evaluate evaluate,
                    Derivatives derivatives, Planes planes)
      : OpRules(op, name, Access::elementwise, infer, evaluate, derivatives, planes) {
    this->arithmetic = arithmetic;
  }

  Op op;
  std::string_view name;
  Access access;
  Infer infer;
  Evaluate evaluate;
  Derivatives derivatives;
  Planes planes;
  Arithmetic arithmetic = Arithmetic::ordinary;
};

[[nodiscard]] const OpRules& rules(Op op);

/// The rules of the ops from `first` up to `next`, in their order. No other table compiles.
template <Op first, Op next>
struct RuleTable {
  template <class... Rules>
  consteval explicit RuleTable(const Rules&... members) : entries{members...} {
    static_assert(sizeof...(Rules) == size, "each op in this run of ir::Op needs its rules here");
    for (std::size_t i = 0; i < size; ++i) {
      if (static_cast<std::size_t>(entries[i].op) != static_cast<std::size_t>(first) + i) throw "rules out of order";
    }
  }

  static constexpr std::size_t size = static_cast<std::size_t>(next) - static_cast<std::size_t>(first);
  std::array<OpRules, size> entries;
};

extern const RuleTable<Op{}, Op::add> source_rules;
extern const RuleTable<Op::add, Op::broadcast> elementwise_rules;
extern const RuleTable<Op::broadcast, Op::gather> view_rules;
extern const RuleTable<Op::gather, Op::dynamic_update> line_rules;
extern const RuleTable<Op::dynamic_update, Op::matmul> array_rules;
extern const RuleTable<Op::matmul, Op::scan> matrix_rules;
extern const RuleTable<Op::scan, Op::end> control_rules;

/// Throws "file:line: what: message" as a ModelError.
[[noreturn]] void reject(const Origin& origin, std::string_view what, std::string_view message);

template <class... Arguments>
[[noreturn]] void reject(const Node& node, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  reject(node.origin, name(node.op), fmt::format(format, std::forward<Arguments>(arguments)...));
}

[[nodiscard]] bool broadcasts_to(const Shape& from, const Shape& to);
[[nodiscard]] Shape broadcast_shape(const Node& node, const std::vector<Shape>& shapes);
void expect_operands(const Node& node, std::size_t count);
void expect_axis(const Node& node, const Type& type, int axis);
/// An int64 scalar, as counts and positions are.
void expect_index(const Node& node, const Type& type, std::string_view role);

}  // namespace wholestep::ir
