#include "ir/rules.h"

#include "ir/check.h"

namespace wholestep::ir {

const OpRules& rules(Op op) {
  static const std::vector<OpRules> all = [](const auto&... tables) {
    std::vector<OpRules> joined;
    (joined.insert(joined.end(), tables.entries.begin(), tables.entries.end()), ...);
    return joined;
  }(source_rules, elementwise_rules, view_rules, line_rules, array_rules, matrix_rules, control_rules);
  return all[static_cast<std::size_t>(op)];
}

std::string_view name(Op op) { return rules(op).name; }
Access access_of(Op op) { return rules(op).access; }
bool is_elementary_function(Op op) { return rules(op).arithmetic == Arithmetic::elementary; }
bool is_library_call(Op op) {
  return access_of(op) == Access::library_product || access_of(op) == Access::whole_matrices;
}

Family family(Op op) {
  using enum Access;
  switch (access_of(op)) {
    case source: return Family::source;
    case elementwise: return Family::elementwise;
    case broadcast:
    case reshape:
    case permute:
    case slice:
    case pad:
    case concatenate:
    case shift:
    case dynamic_slice:
    case gather: return Family::view;
    case segments:
    case recurrence:
    case update:
    case reduction:
    case transform:
    case product:
    case library_product:
    case whole_matrices: return Family::array;
    case control: break;
  }
  return Family::control;
}

Tangent no_tangent(const Linearisation& /*at*/) { internal_error("an op that has no derivative is asked for one"); }

Tangent same_op_on_tangents(const Linearisation& at) {
  Values operands = at.node.operands;
  for (int i = 0; i < operands.size(); ++i) {
    if (is_inexact(at.builder.type(operands[i]).dtype)) operands[i] = at.or_zeros(i);
  }
  return at.builder.add(at.node.op, std::move(operands), at.node.attributes);
}

void reject(const Origin& origin, std::string_view what, std::string_view message) {
  const std::string place = origin.file.empty() ? "" : fmt::format("{}:{}: ", origin.file, origin.line);
  throw ModelError(fmt::format("{}{}: {}", place, what, message));
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  const auto stretches = [](std::int64_t a, std::int64_t b) { return a == b || a == 1; };
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(), stretches);
}

Shape broadcast_shape(const Node& node, const std::vector<Shape>& shapes) {
  Shape result;
  for (const Shape& shape : shapes) {
    Shape merged = result;
    if (merged.size() < shape.size()) merged.insert(merged.begin(), shape.size() - merged.size(), 1);
    auto extent = merged.end() - std::ssize(shape);
    for (const std::int64_t other : shape) {
      if (*extent != other && *extent != 1 && other != 1) {
        reject(node, "shapes {} and {} do not broadcast: {} is not {} or 1", to_string(result), to_string(shape), other,
               *extent);
      }
      if (other != 1) *extent = other;
      ++extent;
    }
    result = std::move(merged);
  }
  return result;
}

void expect_operands(const Node& node, std::size_t count) {
  if (node.operands.size() != count) reject(node, "takes {} operands, not {}", count, node.operands.size());
}

void expect_axis(const Node& node, const Type& type, int axis) {
  if (axis < 0 || axis >= type.rank()) reject(node, "shape {} has no axis {}", to_string(type.shape), axis);
}

void expect_index(const Node& node, const Type& type, std::string_view role) {
  if (type != Type{DType::int64, {}}) reject(node, "{} must be a scalar integer, not {}", role, to_string(type));
}

}  // namespace wholestep::ir
