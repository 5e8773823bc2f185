#include "passes/simplification/simplification.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "ir/interpreter.h"
#include "ir/rewrite.h"
#include "ir/verifier.h"
#include "passes/analysis/integer_range.h"

namespace wholestep::passes {
namespace {

using namespace ir;
using Rewritten = std::optional<Value>;

/// Rewrites one node. New nodes go through `make`, so they are simplified in their turn.
class Simplifier {
 public:
  explicit Simplifier(Builder& builder) : b_(builder) {}

  Rewritten operator()(const Node& node) {
    if (family(node.op) == Family::source || node.types.size() != 1) return std::nullopt;
    if (node.type().size() == 0) return b_.zeros(node.type());
    if (family(node.op) == Family::elementwise) return elementwise(node);
    return family(node.op) == Family::view ? view(node) : empty_operand(node);
  }

 private:
  Value make(Op op, Values operands, Attributes attributes = {}) {
    Node node{.op = op, .operands = std::move(operands), .attributes = std::move(attributes), .origin = b_.origin};
    std::vector<Type> types;
    for (const Value operand : node.operands) types.push_back(b_.type(operand));
    node.types = infer_types(node, types);
    if (const Rewritten simpler = (*this)(node)) return *simpler;
    return b_.insert(std::move(node))[0];
  }

  Value stretch(Value x, const Type& type) { return make(Op::broadcast, {x}, Target{type}); }

  /// The operand of `value`, if that comes from `op`.
  [[nodiscard]] Rewritten under(Op op, Value value) const {
    return b_.node(value).op == op ? Rewritten(b_.node(value).operands[0]) : std::nullopt;
  }

  /// Compares bits, so 0.0 is not -0.0.
  [[nodiscard]] bool is(Value value, double number) const {
    return b_.uniform_value(value) == Array::scalar(number).astype(b_.type(value).dtype);
  }

  /// A constant that is finite and not zero. Guarding a product with it would change only the sign of a zero.
  [[nodiscard]] bool is_ordinary(Value value) const {
    const std::optional<Array> scalar = b_.uniform_value(value);
    return scalar && std::isnormal(scalar->item());
  }

  Rewritten elementwise(const Node& node) {
    if (const Rewritten narrower = sink_broadcasts(node)) return narrower;
    if (const Rewritten unwrapped = without_leading_axes(node)) return unwrapped;
    if (const Rewritten in_order = sink_permutes(node)) return in_order;
    if (const Rewritten as_made = sink_reshapes(node)) return as_made;
    if (const Rewritten folded = fold_constants(node)) return folded;
    if (is_complex(node.type().dtype)) return std::nullopt;
    const Rewritten simpler = algebra(node);
    return simpler ? Rewritten(stretch(*simpler, node.type())) : std::nullopt;
  }

  // f(broadcast(x), y) -> broadcast(f(x, y))
  Rewritten sink_broadcasts(const Node& node) {
    Values operands = node.operands;
    for (Value& operand : operands) operand = under(Op::broadcast, operand).value_or(operand);
    if (operands == node.operands) return std::nullopt;
    return stretch(make(node.op, operands, node.attributes), node.type());
  }

  // f(x[None], y) -> f(x, y), where y has that axis: broadcasting supplies it.
  Rewritten without_leading_axes(const Node& node) {
    Values operands = node.operands;
    const auto is_widest = [&](Value x) { return b_.type(x).rank() == node.type().rank() && b_.type(x).shape[0] > 1; };
    if (node.type().rank() == 0 || std::ranges::none_of(operands, is_widest)) return std::nullopt;
    for (Value& x : operands) {
      const Rewritten source = under(Op::reshape, x);
      if (source && b_.type(x).shape == joined(Shape{1}, b_.type(*source).shape)) x = *source;
    }
    return operands == node.operands ? std::nullopt : Rewritten(make(node.op, operands, node.attributes));
  }

  // f(permute(x), permute(y)) -> permute(f(x, y)), which reads both in the order of their memory.
  Rewritten sink_permutes(const Node& node) {
    const Attributes order = b_.node(node.operands[0]).attributes;
    const auto is_alike = [&](Value x) { return under(Op::permute, x) && b_.node(x).attributes == order; };
    if (!std::ranges::all_of(node.operands, is_alike)) return std::nullopt;
    const Values sources = mapped(node.operands, [&](Value x) { return *under(Op::permute, x); });
    return make(Op::permute, {make(node.op, sources, node.attributes)}, order);
  }

  // f(reshape(x), reshape(y), scalar) -> reshape(f(x, y, scalar)), which can join the kernel that makes them.
  Rewritten sink_reshapes(const Node& node) {
    Values sources = node.operands;
    std::optional<Shape> shape;
    for (Value& x : sources) {
      if (b_.type(x).size() == 1) continue;
      if (!under(Op::reshape, x) || b_.type(x).shape != node.type().shape) return std::nullopt;
      x = *under(Op::reshape, x);
      if (b_.node(x).op == Op::slice || b_.type(x).shape != shape.value_or(b_.type(x).shape)) return std::nullopt;
      shape = b_.type(x).shape;
    }
    if (!shape) return std::nullopt;
    for (Value& x : sources) x = b_.type(x).size() == 1 ? make(Op::reshape, {x}, Target{{b_.type(x).dtype, {}}}) : x;
    return make(Op::reshape, {make(node.op, sources, node.attributes)}, Target{node.type()});
  }

  Rewritten fold_constants(const Node& node) {
    std::vector<const Array*> scalars;
    for (const Value operand : node.operands) {
      if (b_.node(operand).op != Op::constant) return std::nullopt;
      scalars.push_back(&b_.node(operand).get<Literal>().value);
    }
    return b_.constant(evaluate(node, scalars)[0]);
  }

  Rewritten algebra(const Node& node) {
    const Value x = node.operands.front();
    const Value y = node.operands.back();
    switch (node.op) {
      case Op::add:
        if (const Rewritten sum = add_to(x, y)) return sum;
        return add_to(y, x);
      case Op::subtract:
        if (const Rewritten negated = under(Op::negate, y)) return make(Op::add, {x, *negated});
        return is(y, 0.0) ? Rewritten(x) : std::nullopt;
      case Op::multiply:
        if (const Rewritten product = scale(x, y)) return product;
        return scale(y, x);
      case Op::scale:
        if (is(x, 0.0) || is(y, 0.0)) return b_.zeros(node.type());
        return is_ordinary(x) || is_ordinary(y) ? Rewritten(make(Op::multiply, {x, y})) : std::nullopt;
      case Op::divide: return divide_by_power_of_two(x, y);
      case Op::modulo: return modulo_power_of_two(x, y);
      case Op::less:
      case Op::less_equal:
      case Op::minimum:
      case Op::maximum: return by_ranges(node.op, x, y);
      case Op::logical_and: return is(x, 1) ? Rewritten(y) : is(y, 1) ? Rewritten(x) : std::nullopt;
      case Op::negate:
      case Op::logical_not: return under(node.op, x);
      case Op::convert: return b_.type(x) == node.type() ? Rewritten(x) : std::nullopt;
      case Op::select:
        if (is(x, 1) || node.operands[1] == y) return node.operands[1];
        return is(x, 0) ? Rewritten(y) : std::nullopt;
      default: return std::nullopt;
    }
  }

  /// For integers of which one is never above the other, as when an index is clipped that needs no clipping.
  Rewritten by_ranges(Op op, Value x, Value y) {
    const IntegerRange a = integer_range(b_, x);
    const IntegerRange b = integer_range(b_, y);
    // Beyond this a bound may have been rounded.
    if (std::max({-a.least, a.most, -b.least, b.most}) > 0x1p52) return std::nullopt;
    const bool x_first = op == Op::less ? a.most < b.least : a.most <= b.least;
    const bool y_first = op == Op::less_equal ? b.most < a.least : b.most <= a.least;
    if (!x_first && !y_first) return std::nullopt;
    if (op == Op::less || op == Op::less_equal) return b_.constant(Array::scalar(x_first));
    return x_first == (op == Op::minimum) ? x : y;
  }

  Rewritten add_to(Value x, Value term) {
    if (const Rewritten negated = under(Op::negate, term)) return make(Op::subtract, {x, *negated});
    return is(term, -0.0) ? Rewritten(x) : std::nullopt;
  }

  Rewritten scale(Value x, Value factor) {
    if (is(factor, 1)) return x;
    return is(factor, -1) ? Rewritten(make(Op::negate, {x})) : std::nullopt;
  }

  Rewritten divide_by_power_of_two(Value x, Value divisor) {
    const std::optional<Array> scalar = b_.uniform_value(divisor);
    int exponent = 0;
    // Within this range the reciprocal is a normal number in either precision.
    if (!scalar || std::abs(std::frexp(scalar->item(), &exponent)) != 0.5 || std::abs(exponent) > 100) return {};
    return make(Op::multiply, {x, b_.constant(1 / scalar->item(), scalar->dtype())});
  }

  Rewritten modulo_power_of_two(Value x, Value divisor) {
    const std::optional<Array> scalar = b_.uniform_value(divisor);
    const std::int64_t number = scalar ? scalar->item<std::int64_t>() : 0;
    if (number <= 0 || (number & (number - 1)) != 0) return std::nullopt;
    return make(Op::bitwise_and, {x, b_.constant(Array::scalar(number - 1).astype(scalar->dtype()))});
  }

  Rewritten view(const Node& node) {
    if (node.op == Op::concatenate) return concatenation(node);
    const Value x = node.operands[0];
    if (is_identity(node)) return x;
    const bool adds_zeros = node.op == Op::pad || (node.op == Op::shift && !node.get<Shift>().wrap);
    if (b_.type(x).size() == 0) return b_.zeros(node.type());
    if (const std::optional<Array> scalar = b_.uniform_value(x); scalar && (!adds_zeros || is(x, 0.0))) {
      return b_.broadcast(b_.constant(*scalar), node.type().shape);
    }
    const Node inner = b_.node(x);
    if (inner.op == node.op) return merge_views(node, inner);
    if (node.op == Op::pad) return as_shift(node, inner);
    if (node.op == Op::slice && inner.op == Op::concatenate) return one_part(node.get<Slice>(), inner);
    return inner.op == Op::broadcast ? under_broadcast(node, inner.operands[0]) : std::nullopt;
  }

  // pad(x[k:], after = k) and pad(x[:-k], before = k)
  Rewritten as_shift(const Node& node, const Node& inner) {
    if (inner.op != Op::slice || b_.type(inner.operands[0]) != node.type()) return std::nullopt;
    const auto& [axis, before, after] = node.get<Pad>();
    const auto& slice = inner.get<Slice>();
    if (slice != Slice{axis, after, slice.length} || (before != 0 && after != 0)) return std::nullopt;
    return make(Op::shift, inner.operands, Shift{axis, after - before});
  }

  /// A slice of a concatenation that lies within one of its parts, or that rolls an array which is there twice.
  Rewritten one_part(Slice slice, const Node& whole) {
    if (slice.axis != whole.get<Along>().axis) return std::nullopt;
    const Value x = whole.operands[0];
    if (whole.operands == Values{x, x} && slice.step == 1 && slice.length == b_.type(x).shape[slice.axis])
      return make(Op::shift, {x}, Shift{slice.axis, slice.start % slice.length, true});
    for (const Value part : whole.operands) {
      const std::int64_t extent = b_.type(part).shape[slice.axis];
      const std::int64_t last = slice.start + (slice.length - 1) * slice.step;
      if (std::min(slice.start, last) >= 0 && std::max(slice.start, last) < extent)
        return make(Op::slice, {part}, slice);
      slice.start -= extent;
    }
    return std::nullopt;
  }

  // view(broadcast(x)) -> broadcast(view(x)), so that what is constant along an axis is still seen to be.
  Rewritten under_broadcast(const Node& node, Value x) {
    const Shape wide = b_.type(node.operands[0]).shape;
    const Type narrow{node.type().dtype, joined(Shape(wide.size() - b_.type(x).rank(), 1), b_.type(x).shape)};
    const auto viewed = [&] { return make(node.op, {make(Op::reshape, {x}, Target{narrow})}, node.attributes); };
    if (node.op == Op::permute) return stretch(viewed(), node.type());
    if (node.op == Op::slice) return stretch(narrow.shape[node.get<Slice>().axis] == 1 ? x : viewed(), node.type());
    if (node.op == Op::shift && node.get<Shift>().wrap)
      return stretch(narrow.shape[node.get<Shift>().axis] == 1 ? x : viewed(), node.type());
    if (node.op != Op::reshape) return std::nullopt;
    // Only axes of one entry may come and go.
    Shape shape;
    std::size_t axis = 0;
    for (const std::int64_t extent : node.type().shape) {
      while (extent != 1 && wide[axis] == 1) ++axis;
      if (extent != 1 && wide[axis] != extent) return std::nullopt;
      shape.push_back(extent == 1 ? 1 : narrow.shape[axis++]);
    }
    return stretch(make(Op::reshape, {x}, Target{{narrow.dtype, shape}}), node.type());
  }

  [[nodiscard]] bool is_identity(const Node& node) const {
    if (b_.type(node.operands[0]) != node.type()) return false;
    switch (node.op) {
      case Op::permute: return std::ranges::is_sorted(node.get<Permute>().axes);
      case Op::slice: return node.get<Slice>().step == 1;
      case Op::shift: return node.get<Shift>().offset == 0;
      case Op::gather: return false;
      default: return true;
    }
  }

  /// Two views of one kind, one after the other.
  Rewritten merge_views(const Node& outer, const Node& inner) {
    const Value x = inner.operands[0];
    if (outer.op == Op::broadcast || outer.op == Op::reshape) return make(outer.op, {x}, outer.attributes);
    if (outer.op == Op::permute) {
      Permute both = outer.get<Permute>();
      for (int& axis : both.axes) axis = inner.get<Permute>().axes[axis];
      return make(Op::permute, {x}, both);
    }
    if (outer.op == Op::slice && outer.get<Slice>().axis == inner.get<Slice>().axis) {
      const auto& [axis, start, length, step] = outer.get<Slice>();
      const auto& first = inner.get<Slice>();
      return make(Op::slice, {x}, Slice{axis, first.start + start * first.step, length, step * first.step});
    }
    if (outer.op == Op::shift) {
      const auto& [axis, offset, wrap] = outer.get<Shift>();
      const auto& first = inner.get<Shift>();
      if (!wrap || !first.wrap || axis != first.axis) return std::nullopt;
      return make(Op::shift, {x}, Shift{axis, (offset + first.offset) % outer.type().shape[axis], true});
    }
    return std::nullopt;
  }

  /// Drops empty parts, joins neighbouring slices of one value, and finds a roll.
  Rewritten concatenation(const Node& node) {
    const int axis = node.get<Along>().axis;
    Values parts;
    for (const Value part : node.operands) {
      if (b_.type(part).size() == 0) continue;
      const Rewritten joined = parts.empty() ? std::nullopt : join_slices(parts.back(), part, axis);
      if (joined) parts.pop_back();
      parts.push_back(joined.value_or(part));
    }
    if (parts.size() == 1) return parts[0];
    if (const Rewritten x = parts.size() == 2 ? join_slices(parts[1], parts[0], axis) : std::nullopt;
        x && x == under(Op::slice, parts[0]))
      return make(Op::shift, {*x}, Shift{axis, b_.type(parts[1]).shape[axis], true});
    return parts == node.operands ? std::nullopt : Rewritten(make(Op::concatenate, parts, node.attributes));
  }

  Rewritten join_slices(Value left, Value right, int axis) {
    const Rewritten x = under(Op::slice, left);
    if (!x || x != under(Op::slice, right)) return std::nullopt;
    const Slice a = b_.node(left).get<Slice>();
    const Slice b = b_.node(right).get<Slice>();
    if (a != Slice{axis, a.start, a.length} || b != Slice{axis, a.start + a.length, b.length}) return std::nullopt;
    return make(Op::slice, {*x}, Slice{axis, a.start, a.length + b.length});
  }

  /// No kernel has to deal with an operand that has no elements.
  Rewritten empty_operand(const Node& node) {
    if (node.op == Op::dynamic_update && b_.type(node.operands[2]).size() == 0) return node.operands[0];
    if (node.op == Op::matmul && b_.type(node.operands[0]).size() == 0) return b_.zeros(node.type());
    if (node.op == Op::segment_sum && b_.type(node.operands[0]).size() == 0) {
      return stretch(b_.constant(identity_of(node.get<Segments>().combine, node.type().dtype)), node.type());
    }
    if (node.op != Op::reduce) return std::nullopt;
    const auto& [axis, combine, whole] = node.get<Reduce>();
    const std::int64_t extent = b_.type(node.operands[0]).shape[axis];
    if (extent == 0) return stretch(b_.constant(identity_of(combine, node.type().dtype)), node.type());
    return extent == 1 ? Rewritten(node.operands[0]) : std::nullopt;
  }

  Builder& b_;
};

/// A branch whose condition is known, and a scan of one step or none.
std::optional<Values> fold_control(Builder& builder, const Node& node) {
  const std::optional<Array> known =
      node.op == Op::scan || node.op == Op::cond ? builder.uniform_value(node.operands[0]) : std::nullopt;
  if (!known) return std::nullopt;
  const Values inputs(node.operands.begin() + 1, node.operands.end());
  if (node.op == Op::cond) return inline_graph(builder, *node.regions[known->item<bool>() ? 0 : 1], inputs);
  if (known->item<std::int64_t>() == 1) return inline_graph(builder, *node.regions[0], inputs);
  if (known->item<std::int64_t>() > 0) return std::nullopt;
  return Values(inputs.begin(), inputs.begin() + node.state_size());
}

std::optional<Values> simplify_node(Builder& builder, const Node& node, int /*id*/) {
  if (family(node.op) == Family::control) return fold_control(builder, node);
  if (node.types.size() > 1 && node.type().size() == 0)
    return mapped(node.types, [&](const Type& type) { return builder.zeros(type); });
  const Rewritten simpler = Simplifier(builder)(node);
  return simpler ? std::optional(Values{*simpler}) : std::nullopt;
}

}  // namespace

Graph simplify(const Graph& graph) {
  return inside_out(graph, [](const Graph& region) { return rewrite(region, simplify_node); });
}

}  // namespace wholestep::passes
