#include <numeric>

#include "ir/ops/elements.h"

namespace wholestep::ir {
namespace {

/// The view in which entry i of `axis` is entry `source(i)` of x, or zero if x has no such entry.
template <class Source>
std::vector<Array> along_axis(const Node& node, const Array& x, int axis, const Source& source) {
  Array result(node.type().dtype, node.type().shape);
  Coordinates from;
  for_each_element(result.shape(), [&](const Coordinates& at, std::int64_t offset) {
    from = at;
    from[axis] = source(at[axis]);
    if (from[axis] >= 0 && from[axis] < x.shape()[axis]) copy_element(x, offset_of(x.shape(), from), result, offset);
  });
  return only(std::move(result));
}

Types resized(const Type& x, int axis, std::int64_t extent) { return {{x.dtype, with_extent(x.shape, axis, extent)}}; }

Shape shape_of(const Transposition& at, int operand) { return at.builder.type(at.node.operands[operand]).shape; }

Types infer_broadcast(const Node& node, const Types& operands) {
  expect_operands(node, 1);
  const Shape& from = operands[0].shape;
  const Shape& to = node.get<Target>().type.shape;
  if (!broadcasts_to(from, to)) {
    reject(node, "shape {} does not broadcast to {}", to_string(from), to_string(to));
  }
  return {{operands[0].dtype, to}};
}

std::vector<Array> evaluate_broadcast(const Node& node, const Inputs& operands) {
  return only(broadcast_elements(*operands[0], node.type().shape));
}

Tangent transpose_broadcast(const Transposition& at, int /*operand*/) { return at.cotangent; }

Types infer_reshape(const Node& node, const Types& operands) {
  expect_operands(node, 1);
  const Shape& to = node.get<Target>().type.shape;
  if (!within_limits(to) || element_count(to) != operands[0].size()) {
    reject(node, "the {} elements of shape {} do not make shape {}", operands[0].size(), to_string(operands[0].shape),
           to_string(to));
  }
  return {{operands[0].dtype, to}};
}

std::vector<Array> evaluate_reshape(const Node& node, const Inputs& operands) {
  Array result(node.type().dtype, node.type().shape);
  std::ranges::copy(operands[0]->bytes(), result.bytes().begin());
  return only(std::move(result));
}

Tangent transpose_reshape(const Transposition& at, int /*operand*/) {
  return at.builder.reshape(at.cotangent, shape_of(at, 0));
}

Types infer_permute(const Node& node, const Types& operands) {
  expect_operands(node, 1);
  const std::vector<int>& axes = node.get<Permute>().axes;
  std::vector<int> each_once(operands[0].rank());
  std::iota(each_once.begin(), each_once.end(), 0);
  if (!std::ranges::is_permutation(axes, each_once)) {
    reject(node, "{} must name each axis of shape {} once", to_string(Shape(axes.begin(), axes.end())),
           to_string(operands[0].shape));
  }
  Type result{operands[0].dtype, {}};
  for (const int axis : axes) result.shape.push_back(operands[0].shape[axis]);
  return {result};
}

std::vector<Array> evaluate_permute(const Node& node, const Inputs& operands) {
  const std::vector<int>& axes = node.get<Permute>().axes;
  Array result(node.type().dtype, node.type().shape);
  Coordinates from(axes.size());
  for_each_element(result.shape(), [&](const Coordinates& at, std::int64_t offset) {
    for (std::size_t i = 0; i < axes.size(); ++i) from[axes[i]] = at[i];
    copy_element(*operands[0], offset_of(operands[0]->shape(), from), result, offset);
  });
  return only(std::move(result));
}

Tangent transpose_permute(const Transposition& at, int /*operand*/) {
  const std::vector<int>& axes = at.node.get<Permute>().axes;
  std::vector<int> inverse(axes.size());
  for (int i = 0; i < axes.size(); ++i) inverse[axes[i]] = i;
  return at.builder.add(Op::permute, {at.cotangent}, Permute{inverse});
}

Types infer_slice(const Node& node, const Types& operands) {
  expect_operands(node, node.op == Op::slice ? 1 : 2);
  if (node.op == Op::dynamic_slice) expect_index(node, operands[1], "the start");
  const auto& [axis, start, length, step] = node.get<Slice>();
  expect_axis(node, operands[0], axis);
  const std::int64_t extent = operands[0].shape[axis];
  const auto exists = [&](std::int64_t i) { return i >= 0 && i < extent; };
  if (length < 0 || length > extent || (length > 0 && !(exists(start) && exists(start + (length - 1) * step)))) {
    reject(node, "{} entries from {} do not fit axis {} of shape {}", length, start, axis,
           to_string(operands[0].shape));
  }
  return resized(operands[0], axis, length);
}

std::vector<Array> evaluate_slice(const Node& node, const Inputs& operands) {
  const auto& slice = node.get<Slice>();
  const std::int64_t start =
      node.op == Op::slice ? slice.start : clamped_start(*operands[1], slice.length, operands[0]->shape()[slice.axis]);
  return along_axis(node, *operands[0], slice.axis, [&](std::int64_t i) { return start + i * slice.step; });
}

/// x with step - 1 zeros between each two entries of an axis.
Value spread(Builder& b, Value x, int axis, std::int64_t step) {
  const Shape shape = b.type(x).shape;
  if (step == 1 || shape[axis] < 2) return x;
  Shape columns = shape;
  columns.insert(columns.begin() + axis + 1, 1);
  const Value rows = b.add(Op::pad, {b.reshape(x, columns)}, Pad{axis + 1, 0, step - 1});
  return b.slice(b.reshape(rows, with_extent(shape, axis, shape[axis] * step)), axis, 0, (shape[axis] - 1) * step + 1);
}

Tangent transpose_slice(const Transposition& at, int /*operand*/) {
  Builder& b = at.builder;
  const auto& [axis, start, length, step] = at.node.get<Slice>();
  const Value rising = step > 0 ? at.cotangent : b.add(Op::slice, {at.cotangent}, Slice{axis, length - 1, length, -1});
  const Value run = spread(b, rising, axis, std::abs(step));
  const std::int64_t before = length == 0 ? 0 : std::min(start, start + (length - 1) * step);
  return b.add(Op::pad, {run}, Pad{axis, before, shape_of(at, 0)[axis] - before - b.type(run).shape[axis]});
}

Tangent transpose_dynamic_slice(const Transposition& at, int /*operand*/) {
  const Value zeros = at.builder.zeros({at.node.type().dtype, shape_of(at, 0)});
  return at.builder.add(Op::dynamic_update, {zeros, at.node.operands[1], at.cotangent},
                        Along{at.node.get<Slice>().axis});
}

Types infer_pad(const Node& node, const Types& operands) {
  expect_operands(node, 1);
  const auto& [axis, before, after] = node.get<Pad>();
  expect_axis(node, operands[0], axis);
  if (std::min(before, after) < 0 || std::max(before, after) > max_elements) {
    reject(node, "cannot add {} and {} entries", before, after);
  }
  return resized(operands[0], axis, before + operands[0].shape[axis] + after);
}

std::vector<Array> evaluate_pad(const Node& node, const Inputs& operands) {
  const auto& pad = node.get<Pad>();
  return along_axis(node, *operands[0], pad.axis, [&](std::int64_t i) { return i - pad.before; });
}

Tangent transpose_pad(const Transposition& at, int /*operand*/) {
  const auto& pad = at.node.get<Pad>();
  return at.builder.slice(at.cotangent, pad.axis, pad.before, shape_of(at, 0)[pad.axis]);
}

Types infer_concatenate(const Node& node, const Types& operands) {
  if (operands.empty()) reject(node, "needs at least one part");
  const int axis = node.get<Along>().axis;
  std::int64_t extent = 0;
  for (const Type& part : operands) {
    expect_axis(node, part, axis);
    if (resized(part, axis, 0) != resized(operands[0], axis, 0)) {
      reject(node, "{} and {} may differ only along axis {}", to_string(operands[0]), to_string(part), axis);
    }
    extent += part.shape[axis];
  }
  return resized(operands[0], axis, extent);
}

std::vector<Array> evaluate_concatenate(const Node& node, const Inputs& operands) {
  const int axis = node.get<Along>().axis;
  Array result(node.type().dtype, node.type().shape);
  std::int64_t start = 0;
  for (const Array* part : operands) {
    for_each_element(part->shape(), [&](Coordinates at, std::int64_t offset) {
      at[axis] += start;
      copy_element(*part, offset, result, offset_of(result.shape(), at));
    });
    start += part->shape()[axis];
  }
  return only(std::move(result));
}

Tangent transpose_concatenate(const Transposition& at, int operand) {
  const int axis = at.node.get<Along>().axis;
  std::int64_t start = 0;
  for (int i = 0; i < operand; ++i) start += at.builder.type(at.node.operands[i]).shape[axis];
  return at.builder.slice(at.cotangent, axis, start, shape_of(at, operand)[axis]);
}

Types infer_shift(const Node& node, const Types& operands) {
  expect_operands(node, 1);
  const auto& shift = node.get<Shift>();
  expect_axis(node, operands[0], shift.axis);
  const std::int64_t extent = operands[0].shape[shift.axis];
  if (shift.offset < -extent || shift.offset > extent) reject(node, "{} is beyond an axis of {}", shift.offset, extent);
  return operands;
}

std::vector<Array> evaluate_shift(const Node& node, const Inputs& operands) {
  const auto& shift = node.get<Shift>();
  const std::int64_t extent = node.type().shape[shift.axis];
  return along_axis(node, *operands[0], shift.axis, [&](std::int64_t i) {
    return shift.wrap ? floor_mod(i + shift.offset, extent) : i + shift.offset;
  });
}

// With either edge it is the opposite shift, so the adjoint of a stencil needs no scatter.
Tangent transpose_shift(const Transposition& at, int /*operand*/) {
  const auto& [axis, offset, wrap] = at.node.get<Shift>();
  return at.builder.add(Op::shift, {at.cotangent}, Shift{axis, -offset, wrap});
}

bool wraps(const Node& node) { return node.get<Shift>().wrap; }

}  // namespace

constinit decltype(view_rules) view_rules{
    OpRules{Op::broadcast, "broadcast", Access::broadcast, infer_broadcast, evaluate_broadcast,
            linear_op(transpose_broadcast, shows_faults), Planes::separate},
    OpRules{Op::reshape, "reshape", Access::reshape, infer_reshape, evaluate_reshape,
            linear_op(transpose_reshape, shows_faults), Planes::separate},
    OpRules{Op::permute, "permute", Access::permute, infer_permute, evaluate_permute,
            linear_op(transpose_permute, shows_faults), Planes::separate},
    OpRules{Op::slice, "slice", Access::slice, infer_slice, evaluate_slice, linear_op(transpose_slice, hides_faults),
            Planes::separate},
    OpRules{Op::pad, "pad", Access::pad, infer_pad, evaluate_pad, linear_op(transpose_pad, shows_faults),
            Planes::separate},
    OpRules{Op::concatenate, "concatenate", Access::concatenate, infer_concatenate, evaluate_concatenate,
            linear_op(transpose_concatenate, shows_faults), Planes::separate},
    OpRules{Op::shift, "shift", Access::shift, infer_shift, evaluate_shift, linear_op(transpose_shift, wraps),
            Planes::separate},
    OpRules{Op::dynamic_slice, "dynamic_slice", Access::dynamic_slice, infer_slice, evaluate_slice,
            linear_op(transpose_dynamic_slice, hides_faults), Planes::separate},
};

}  // namespace wholestep::ir
