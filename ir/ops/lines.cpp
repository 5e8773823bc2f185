
#include "ir/ops/elements.h"

// Ops that relate the entries of each line along one axis. Their two operands have one rank, and the other axes
// broadcast.

namespace wholestep::ir {
namespace {

Shape shape_of_lines(const Node& node, const Types& operands, int axis, std::int64_t extent) {
  expect_axis(node, operands[0], axis);
  if (operands[0].rank() != operands[1].rank()) {
    reject(node, "shapes {} and {} must have the same number of axes", to_string(operands[0].shape),
           to_string(operands[1].shape));
  }
  const auto line = [&](const Type& type) { return with_extent(type.shape, axis, 1); };
  return with_extent(broadcast_shape(node, mapped(operands, line)), axis, extent);
}

/// The indices are operand 1, and choose among `count` entries.
void expect_indices(const Node& node, const Types& operands, std::int64_t count) {
  if (!is_integer(operands[1].dtype))
    reject(node, "the indices must be integers, not {}", to_string(operands[1].dtype));
  if (count < 1 && operands[1].size() > 0) reject(node, "the indices have {} entries to choose from", count);
}

/// Calls `visit` with the coordinates of each element of a shape, and with those to which its index points.
template <class Visit>
void for_each_index(const Shape& shape, const Array& indices, int axis, std::int64_t count, const Visit& visit) {
  const Array wide = indices.astype(DType::int64);
  const std::span values = wide.values<std::int64_t>();
  Coordinates chosen;
  for_each_element(shape, [&](const Coordinates& at, std::int64_t /*offset*/) {
    chosen = at;
    chosen[axis] = std::clamp<std::int64_t>(values[offset_of(wide.shape(), at)], 0, count - 1);
    visit(at, chosen);
  });
}

Types infer_gather(const Node& node, const Types& operands) {
  expect_operands(node, 2);
  const int axis = node.get<Along>().axis;
  const Shape lines = shape_of_lines(node, operands, axis, 1);
  expect_indices(node, operands, operands[0].shape[axis]);
  return {{operands[0].dtype, with_extent(lines, axis, operands[1].shape[axis])}};
}

std::vector<Array> evaluate_gather(const Node& node, const Inputs& operands) {
  const int axis = node.get<Along>().axis;
  const Array& x = *operands[0];
  Array result(x.dtype(), node.type().shape);
  for_each_index(result.shape(), *operands[1], axis, x.shape()[axis], [&](const auto& at, const auto& chosen) {
    copy_element(x, offset_of(x.shape(), chosen), result, offset_of(result.shape(), at));
  });
  return only(std::move(result));
}

Tangent transpose_gather(const Transposition& at, int /*operand*/) {
  const int axis = at.node.get<Along>().axis;
  return at.builder.add(Op::segment_sum, {at.cotangent, at.node.operands[1]},
                        Segments{axis, at.builder.type(at.node.operands[0]).shape[axis]});
}

Types infer_segment_sum(const Node& node, const Types& operands) {
  expect_operands(node, 2);
  const auto& [axis, count, combine] = node.get<Segments>();
  const Shape shape = shape_of_lines(node, operands, axis, count);
  expect_indices(node, operands, count);
  if (operands[0].dtype == DType::boolean) reject(node, "does not take bool");
  if (combine != Op::add && is_complex(operands[0].dtype)) reject(node, "complex numbers have no {}", name(combine));
  if (operands[0].shape[axis] != operands[1].shape[axis]) {
    reject(node, "there are {} terms along axis {}, but {} indices", operands[0].shape[axis], axis,
           operands[1].shape[axis]);
  }
  return {{operands[0].dtype, shape}};
}

/// a x + b, which wraps around for integers.
template <class T>
T multiply_add(T a, T x, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(x) +
                          static_cast<std::uint64_t>(b));
  } else {
    return a * x + b;
  }
}

template <class T>
T combined(Op combine, T total, T term) {
  if constexpr (std::is_integral_v<T>) {
    if (combine == Op::add) return multiply_add(T{1}, total, term);
  }
  if constexpr (std::is_arithmetic_v<T>) {
    if (combine != Op::add)
      return (combine == Op::minimum ? total < term : total > term) || std::isnan(total) ? total : term;
  }
  return total + term;
}

std::vector<Array> evaluate_segment_sum(const Node& node, const Inputs& operands) {
  const auto& segments = node.get<Segments>();
  const Array& x = *operands[0];
  Array result = broadcast_elements(identity_of(segments.combine, x.dtype()), node.type().shape);
  const Shape terms = with_extent(result.shape(), segments.axis, x.shape()[segments.axis]);
  dispatch(x.dtype(), [&]<class T>(T) {
    for_each_index(terms, *operands[1], segments.axis, segments.count, [&](const auto& at, const auto& chosen) {
      T& total = result.values<T>()[offset_of(result.shape(), chosen)];
      total = combined(segments.combine, total, x.values<T>()[offset_of(x.shape(), at)]);
    });
  });
  return only(std::move(result));
}

// Entries that tie for the extreme share equally in its tangent.
Tangent tangent_of_segment_sum(const Linearisation& at) {
  const auto& segments = at.node.get<Segments>();
  if (segments.combine == Op::add) return same_op_on_tangents(at);
  Builder& b = at.builder;
  const Value indices = at.node.operands[1];
  const auto sum = [&](Value x) {
    return b.add(Op::segment_sum, {x, indices}, Segments{segments.axis, segments.count});
  };
  const auto spread = [&](Value x) { return b.add(Op::gather, {x, indices}, Along{segments.axis}); };
  const Value chosen = b.convert(b.add(Op::equal, {at.node.operands[0], spread(at.result)}), at.node.type().dtype);
  return sum(b.add(Op::scale, {b.add(Op::divide, {chosen, spread(sum(chosen))}), *at.tangents[0]}));
}

Tangent transpose_segment_sum(const Transposition& at, int /*operand*/) {
  const auto& [axis, count, combine] = at.node.get<Segments>();
  if (combine != Op::add) return std::nullopt;
  return at.builder.add(Op::gather, {at.cotangent, at.node.operands[1]}, Along{axis});
}

Types infer_recurrence(const Node& node, const Types& operands) {
  expect_operands(node, 2);
  shape_of_lines(node, operands, node.get<Recurrence>().axis, 1);
  if (!(is_float(operands[0].dtype) || is_integer(operands[0].dtype)) || operands[1].dtype != operands[0].dtype) {
    reject(node, "takes real values of one type, not {} and {}", to_string(operands[0]), to_string(operands[1]));
  }
  return {{operands[0].dtype, broadcast_shape(node, {operands[0].shape, operands[1].shape})}};
}

template <class T>
void recur(const Array& factors, const Recurrence& order, Array& y) {
  const std::int64_t extent = y.shape()[order.axis];
  const std::int64_t stride = strides_of(y.shape())[order.axis] * (order.backwards ? -1 : 1);
  for_each_element(y.shape(), [&](Coordinates at, std::int64_t /*offset*/) {
    if (at[order.axis] == 0) return;
    if (order.backwards) at[order.axis] = extent - 1 - at[order.axis];
    const std::int64_t here = offset_of(y.shape(), at);
    const std::span entries = y.values<T>();
    entries[here] =
        multiply_add(factors.values<T>()[offset_of(factors.shape(), at)], entries[here - stride], entries[here]);
  });
}

std::vector<Array> evaluate_recurrence(const Node& node, const Inputs& operands) {
  Array y = broadcast_elements(*operands[1], node.type().shape);
  dispatch(y.dtype(), [&]<class T>(T) { recur<T>(*operands[0], node.get<Recurrence>(), y); });
  return only(std::move(y));
}

/// At each entry of a line, the value of the entry that a recurrence takes just before it.
Value previous(Builder& builder, Value x, const Recurrence& order) {
  if (builder.type(x).shape[order.axis] == 0) return x;
  return builder.add(Op::shift, {x}, Shift{order.axis, order.backwards ? 1 : -1});
}

Tangent tangent_of_recurrence(const Linearisation& at) {
  Builder& b = at.builder;
  const auto& order = at.node.get<Recurrence>();
  Value source = at.or_zeros(1);
  if (const Tangent& of_factor = at.tangents[0]) {
    source = b.add(Op::add, {source, b.add(Op::scale, {previous(b, at.result, order), *of_factor})});
  }
  return b.add(Op::recurrence, {at.node.operands[0], source}, order);
}

Tangent transpose_recurrence(const Transposition& at, int /*operand*/) {
  if (at.linear[0]) return std::nullopt;
  Builder& b = at.builder;
  const Recurrence opposite{at.node.get<Recurrence>().axis, !at.node.get<Recurrence>().backwards};
  const Value factors = at.node.operands[0];
  const bool constant = b.type(factors).shape[opposite.axis] == 1;
  return b.add(Op::recurrence, {constant ? factors : previous(b, factors, opposite), at.cotangent}, opposite);
}

}  // namespace

constinit decltype(line_rules) line_rules{
    OpRules{Op::gather, "gather", Access::gather, infer_gather, evaluate_gather,
            linear_op(transpose_gather, hides_faults), Planes::separate},
    OpRules{Op::segment_sum,
            "segment_sum",
            Access::segments,
            infer_segment_sum,
            evaluate_segment_sum,
            {Slope::bounded, tangent_of_segment_sum, transpose_segment_sum, hides_faults},
            Planes::separate},
    OpRules{Op::recurrence,
            "recurrence",
            Access::recurrence,
            infer_recurrence,
            evaluate_recurrence,
            {Slope::bounded, tangent_of_recurrence, transpose_recurrence, hides_faults},
            Planes::none},
};

}  // namespace wholestep::ir
