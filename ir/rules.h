#pragma once

#include <fmt/core.h>

#include <span>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace wholestep::ir {

using Types = std::vector<Type>;
using Inputs = std::vector<const Array*>;

/// What an op means. The rules of one family sit together in a file under ops/.
struct OpRules {
  Op op;
  std::string_view name;
  /// The types of the results. Throws ModelError for operands or attributes that make no sense.
  Types (*infer)(const Node& node, const Types& operands);
  /// The reference semantics: slow, plain, and independent of the code generator.
  std::vector<Array> (*evaluate)(const Node& node, const Inputs& operands);
};

[[nodiscard]] const OpRules& rules(Op op);

[[nodiscard]] std::span<const OpRules> source_rules();
[[nodiscard]] std::span<const OpRules> elementwise_rules();
[[nodiscard]] std::span<const OpRules> view_rules();
[[nodiscard]] std::span<const OpRules> array_rules();
[[nodiscard]] std::span<const OpRules> control_rules();

/// Throws "file:line: what: message" as a ModelError.
[[noreturn]] void reject(const Origin& origin, std::string_view what, std::string_view message);

template <class... Arguments>
[[noreturn]] void reject(const Node& node, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  reject(node.origin, name(node.op), fmt::format(format, std::forward<Arguments>(arguments)...));
}

void expect_operands(const Node& node, std::size_t count);
void expect_axis(const Node& node, const Type& type, int axis);
/// An int64 scalar, as counts and positions are.
void expect_index(const Node& node, const Type& type, std::string_view role);

}  // namespace wholestep::ir
