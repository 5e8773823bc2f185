#include "ir/rules.h"

#include <array>

#include "ir/check.h"

namespace wholestep::ir {
namespace {

struct Entry {
  const OpRules* rules = nullptr;
  Family family = Family::source;
};

const Entry& entry(Op op) {
  static const auto table = [] {
    std::array<Entry, static_cast<std::size_t>(Op::transposed) + 1> entries;
    const auto enter = [&](Family family, std::span<const OpRules> members) {
      for (const OpRules& member : members) entries.at(static_cast<std::size_t>(member.op)) = {&member, family};
    };
    enter(Family::source, source_rules());
    enter(Family::elementwise, elementwise_rules());
    enter(Family::view, view_rules());
    enter(Family::array, array_rules());
    enter(Family::view, gather_rules());
    enter(Family::array, line_sweep_rules());
    enter(Family::array, matrix_rules());
    enter(Family::control, control_rules());
    for (const Entry& each : entries) check(each.rules != nullptr, "an op has no rules");
    return entries;
  }();
  return table[static_cast<std::size_t>(op)];
}

}  // namespace

const OpRules& rules(Op op) { return *entry(op).rules; }
std::string_view name(Op op) { return rules(op).name; }
Family family(Op op) { return entry(op).family; }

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
