#pragma once

#include <fmt/core.h>

#include <span>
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

/// What an op means. The rules of one family sit together in a file under ops/.
struct OpRules {
  Op op;
  std::string_view name;
  /// The types of the results. Throws ModelError for operands or attributes that make no sense.
  Types (*infer)(const Node& node, const Types& operands);
  /// The reference semantics: slow, plain, and independent of the code generator.
  std::vector<Array> (*evaluate)(const Node& node, const Inputs& operands);
  /// The tangent of the result, in a shape that broadcasts to it. Ops with regions leave this to the pass.
  Tangent (*tangent)(const Linearisation& at) = nullptr;
  /// The adjoint under Re<a, b> for one operand, in a shape that it broadcasts to; empty if the op is not linear in it.
  Tangent (*transpose)(const Transposition& at, int operand) = nullptr;
};

/// The tangent rule of an op that is linear in all its real and complex operands together.
[[nodiscard]] Tangent same_op_on_tangents(const Linearisation& at);

[[nodiscard]] const OpRules& rules(Op op);

[[nodiscard]] std::span<const OpRules> source_rules();
[[nodiscard]] std::span<const OpRules> elementwise_rules();
[[nodiscard]] std::span<const OpRules> view_rules();
[[nodiscard]] std::span<const OpRules> array_rules();
[[nodiscard]] std::span<const OpRules> gather_rules();
[[nodiscard]] std::span<const OpRules> line_sweep_rules();
[[nodiscard]] std::span<const OpRules> matrix_rules();
[[nodiscard]] std::span<const OpRules> control_rules();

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
