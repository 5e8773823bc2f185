#include "codegen/groups/evaluator.h"

#include <utility>

#include "ir/check.h"

namespace wholestep::codegen {
namespace {

using namespace ir;

Indices broadcast_indices(const Shape& shape, const Indices& at) {
  Indices own(at.end() - std::ssize(shape), at.end());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) own[axis] = 0;
  }
  return own;
}

/// Runs of axes with equal products are matched up, so an axis that the reshape leaves alone keeps its index.
Indices reshaped_indices(RoutineBuilder& builder, const Shape& from, const Shape& to, const Indices& at) {
  Indices result(from.size());
  std::size_t i = 0;
  std::size_t j = 0;
  while (i < from.size()) {
    const std::size_t first = i;
    std::int64_t from_size = from[i++];
    std::int64_t to_size = 1;
    Index offset;
    while (from_size != to_size) {
      if (from_size < to_size) {
        from_size *= from[i++];
      } else {
        offset = offset * to[j] + at[j];
        to_size *= to[j++];
      }
    }
    for (std::size_t axis = i - 1; axis > first; --axis) {
      result[axis] = remainder(builder, offset, from[axis]);
      offset = quotient(builder, offset, from[axis]);
    }
    result[first] = offset;
  }
  return result;
}

/// The index if it is inside an axis, and otherwise some other that is. Lanes that lie together stay so.
Index made_safe(RoutineBuilder& builder, const Index& i, std::int64_t extent) {
  const std::optional<Cell> cell = cell_of(builder, i, extent);
  if (!cell) return clamped(builder, i, {0, extent - 1});
  return clamped(builder, cell->number, {0, extent / cell->size - 1}) * cell->size + cell->within;
}

Id guarded_product(RoutineBuilder& builder, Id a, Id b) {
  const Id zero = builder.constant(0, builder[a].dtype);
  const auto unless_zero = [&](Id factor, Id product) {
    return builder.compute(Op::select, {builder.compute(Op::equal, {factor, zero}), zero, product});
  };
  return unless_zero(a, unless_zero(b, builder.compute(Op::multiply, {a, b})));
}

}  // namespace

Id Evaluator::operator()(Value value, const Indices& at) {
  std::pair key{value, broadcast_indices(graph_.type(value).shape, at)};
  if (const auto known = known_.find(key); known != known_.end()) return known->second;
  const std::optional<Id> stored = reader_(b_, value, key.second);
  const Id id = stored ? *stored : compute(graph_.node(value), key.second);
  known_.emplace(std::move(key), id);
  return id;
}

Index Evaluator::position(Value integers, const Indices& at, std::int64_t last) {
  const Id asked = b_.convert((*this)(integers, at), DType::int64);
  const Id positive = b_.compute(Op::maximum, {asked, b_.constant(0, DType::int64)});
  const Id inside = b_.compute(Op::minimum, {positive, b_.constant(Array::scalar(last))});
  return b_.bounded(b_.convert(inside, b_.index_type()), {0, last});
}

Id Evaluator::compute(const Node& node, const Indices& at) {
  if (node.op == Op::constant) return b_.constant(node.get<Literal>().value);
  if (node.op == Op::blank) return b_.constant(0, node.type().dtype);
  if (node.op == Op::iota) return b_.convert(b_.value(at[0]), DType::int64);
  if (family(node.op) == Family::view) return view(node, at);
  check(family(node.op) == Family::elementwise, "a value that must be stored is not");
  std::vector<Id> arguments;
  arguments.reserve(node.operands.size());
  for (const Value operand : node.operands) arguments.push_back((*this)(operand, at));
  if (node.op == Op::scale) return guarded_product(b_, arguments[0], arguments[1]);
  return b_.compute(node.op, std::move(arguments), node.type().dtype);
}

Id Evaluator::view(const Node& node, Indices at) {
  const Value x = node.operands[0];
  const Shape& from = graph_.type(x).shape;
  switch (access_of(node.op)) {
    case Access::broadcast: return (*this)(x, at);
    case Access::reshape: return (*this)(x, reshaped_indices(b_, from, node.type().shape, at));
    case Access::permute: {
      Indices source(at.size());
      for (std::size_t i = 0; i < at.size(); ++i) source[node.get<Permute>().axes[i]] = at[i];
      return (*this)(x, source);
    }
    case Access::slice:
    case Access::dynamic_slice: {
      const auto& [axis, start, length, step] = node.get<Slice>();
      at[axis] = at[axis] * step + (node.op == Op::slice ? start : position(node.operands[1], {}, from[axis] - length));
      return (*this)(x, at);
    }
    case Access::gather: {
      const int axis = node.get<Along>().axis;
      at[axis] = position(node.operands[1], at, from[axis] - 1);
      return (*this)(x, at);
    }
    case Access::pad: {
      const auto& pad = node.get<Pad>();
      at[pad.axis] = at[pad.axis] - pad.before;
      return or_zero(x, at, pad.axis);
    }
    case Access::shift: return shifted(node, std::move(at));
    case Access::concatenate: return concatenated(node, at);
    case Access::source:
    case Access::elementwise:
    case Access::segments:
    case Access::recurrence:
    case Access::update:
    case Access::reduction:
    case Access::transform:
    case Access::product:
    case Access::library_product:
    case Access::whole_matrices:
    case Access::control: break;
  }
  internal_error("not a view");
}

// Each view with a boundary asks whether it is near. Inside a split loop the answer is known and costs nothing.
// Otherwise the index is clamped, so that the load is safe, and the result is selected.

Id Evaluator::or_zero(Value value, Indices at, int axis) {
  const Index i = at[axis];
  const std::int64_t extent = graph_.type(value).shape[axis];
  const Id zero = b_.constant(0, graph_.type(value).dtype);
  const std::optional<bool> before_start = b_.decide_below(i, 0);
  const std::optional<bool> before_end = b_.decide_below(i, extent);
  if (before_start == true || before_end == false) return zero;
  at[axis] = made_safe(b_, i, extent);
  Id result = (*this)(value, at);
  if (!before_start) result = b_.compute(Op::select, {is_below(b_, i, 0), zero, result});
  if (!before_end) result = b_.compute(Op::select, {is_below(b_, i, extent), result, zero});
  return result;
}

Id Evaluator::shifted(const Node& node, Indices at) {
  const auto& [axis, offset, wrap] = node.get<Shift>();
  const std::int64_t extent = node.type().shape[axis];
  Index& i = at[axis];
  i = i + (wrap ? floor_mod(offset, extent) : offset);
  if (!wrap) return or_zero(node.operands[0], at, axis);

  // Wrapping a uniform index is one scalar select, which is not worth a second copy of a loop.
  const Range range = b_.range(i);
  const bool settled = range.high < extent || range.low >= extent;
  if (const std::optional<bool> inside = settled || b_.is_varying(i) ? b_.decide_below(i, extent) : std::nullopt) {
    if (!*inside) i = i - extent;
  } else {
    const Id wrapped = b_.compute(Op::select, {is_below(b_, i, extent), b_.value(i), b_.value(i - extent)});
    i = b_.bounded(wrapped, {0, extent - 1});
  }
  return (*this)(node.operands[0], at);
}

Id Evaluator::concatenated(const Node& node, const Indices& at) {
  const int axis = node.get<Along>().axis;
  Id result = none;
  std::int64_t start = 0;
  for (const Value part : node.operands) {
    const std::int64_t extent = graph_.type(part).shape[axis];
    const Index i = at[axis] - std::exchange(start, start + extent);
    const bool is_last = start == node.type().shape[axis];
    const std::optional<bool> before_end = b_.decide_below(i, extent);
    if (before_end == false && !is_last) continue;
    Indices inside = at;
    inside[axis] = made_safe(b_, i, extent);
    const Id element = (*this)(part, inside);
    result = result == none ? element : b_.compute(Op::select, {is_below(b_, i, 0), result, element});
    if (before_end == true) break;
  }
  return result;
}

}  // namespace wholestep::codegen
