#include "passes/analysis/integer_range.h"

#include <algorithm>

namespace wholestep::passes {
namespace {

using namespace ir;

constexpr int greatest_depth = 8;
/// Within this no integer type wraps around.
constexpr double safe_magnitude = std::numeric_limits<std::int32_t>::max();

IntegerRange unless_it_wraps(const IntegerRange& range) {
  return range.least >= -safe_magnitude && range.most <= safe_magnitude ? range : IntegerRange();
}

IntegerRange range_of(const Builder& builder, Value value, int depth) {
  if (depth == greatest_depth || !is_integer(builder.type(value).dtype)) return {};
  const Node& node = builder.node(value);
  const auto operand = [&](int i) { return range_of(builder, node.operands[i], depth + 1); };
  switch (node.op) {
    case Op::constant: {
      const auto number = node.get<Literal>().value.astype(DType::float64).item<double>();
      return {number, number};
    }
    case Op::iota: return {0, static_cast<double>(node.type().size() - 1)};
    case Op::broadcast:
    case Op::reshape:
    case Op::permute:
    case Op::slice:
    case Op::gather: return operand(0);
    case Op::convert: return unless_it_wraps(operand(0));
    case Op::modulo: {
      const auto [least, most] = operand(1);
      return least > 0 ? IntegerRange{0, most - 1} : IntegerRange();
    }
    case Op::bitwise_and: {
      const auto as_mask = [](const IntegerRange& range) {
        return range.least >= 0 ? range.most : IntegerRange().most;
      };
      const double most = std::min(as_mask(operand(0)), as_mask(operand(1)));
      return most <= safe_magnitude ? IntegerRange{0, most} : IntegerRange();
    }
    case Op::add:
    case Op::minimum:
    case Op::maximum: break;
    default: return {};
  }
  const IntegerRange a = operand(0);
  const IntegerRange b = operand(1);
  if (node.op == Op::add) return unless_it_wraps({a.least + b.least, a.most + b.most});
  if (node.op == Op::minimum) return {std::min(a.least, b.least), std::min(a.most, b.most)};
  return {std::max(a.least, b.least), std::max(a.most, b.most)};
}

}  // namespace

IntegerRange integer_range(const Builder& builder, Value value) { return range_of(builder, value, 0); }

}  // namespace wholestep::passes
