#include <wholestep/ops.h>

#include <algorithm>
#include <numeric>

#include "frontends/cpp/promotion.h"

namespace wholestep {
namespace {

using detail::as;
using detail::reject;
using ir::Op;

Tensor view(Op op, const Operand& x, ir::Attributes attributes) {
  return detail::apply(op, {as(x)}, std::move(attributes), x.where);
}

int axis_of(const Operand& x, int axis, std::string_view function) {
  return detail::resolve_axis(axis, x.tensor.ndim(), function, x.where);
}

}  // namespace

Tensor full(const Shape& shape, const Operand& value) { return broadcast_to(value, shape); }
Tensor zeros(const Shape& shape, DType dtype, Location where) {
  return full(shape, {detail::literal(0, dtype), where});
}
Tensor ones(const Shape& shape, DType dtype, Location where) { return full(shape, {detail::literal(1, dtype), where}); }
Tensor zeros_like(const Operand& x) { return zeros(x.tensor.shape(), x.tensor.dtype(), x.where); }

Tensor arange(std::int64_t count, DType dtype, Location where) {
  return as({detail::apply(Op::iota, {}, ir::Target{{DType::int64, {count}}}, where), where}, dtype);
}

Tensor reshape(const Operand& x, Shape shape) {
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const std::int64_t rest = ir::within_limits(shape) ? ir::element_count(shape) : 0;
    *open = rest > 0 && x.tensor.size() % rest == 0 ? x.tensor.size() / rest : -1;
  }
  return view(Op::reshape, x, ir::Target{{x.tensor.dtype(), std::move(shape)}});
}

Tensor expand_dims(const Operand& x, int axis) {
  Shape shape = x.tensor.shape();
  shape.insert(shape.begin() + detail::resolve_axis(axis, x.tensor.ndim() + 1, "expand_dims", x.where), 1);
  return reshape(x, shape);
}

Tensor broadcast_to(const Operand& x, const Shape& shape) {
  return view(Op::broadcast, x, ir::Target{{x.tensor.dtype(), shape}});
}

Tensor transpose(const Operand& x, std::vector<int> axes) {
  if (axes.empty()) {
    axes.resize(x.tensor.ndim());
    std::iota(axes.rbegin(), axes.rend(), 0);
  }
  for (int& axis : axes) axis = axis_of(x, axis, "transpose");
  return view(Op::permute, x, ir::Permute{std::move(axes)});
}

Tensor moveaxis(const Operand& x, int from, int to) {
  std::vector<int> axes(x.tensor.ndim());
  std::iota(axes.begin(), axes.end(), 0);
  from = axis_of(x, from, "moveaxis");
  axes.erase(axes.begin() + from);
  axes.insert(axes.begin() + axis_of(x, to, "moveaxis"), from);
  return transpose(x, std::move(axes));
}

Tensor slice(const Operand& x, int axis, std::int64_t start, std::int64_t stop, std::int64_t step) {
  axis = axis_of(x, axis, "slice");
  const std::int64_t extent = x.tensor.shape()[axis];
  if (step == 0) reject(x.where, "slice", "the step must not be 0");
  const std::int64_t first = start < 0 ? start + extent : start;
  const std::int64_t end = stop < 0 ? stop + extent : stop;
  if (step > 0 ? first < 0 || end < first || end > extent : first >= extent || end > first || end < -1) {
    reject(x.where, "slice",
           fmt::format("{}:{}{} is not within axis {} of shape {}", start, stop,
                       step < 0 ? fmt::format(":{}", step) : "", axis, to_string(x.tensor.shape())));
  }
  step = std::clamp(step, -extent - 1, extent + 1);
  return view(Op::slice, x, ir::Slice{axis, first, ir::ceil_div(std::abs(end - first), std::abs(step)), step});
}

Tensor flip(const Operand& x, int axis) {
  axis = axis_of(x, axis, "flip");
  const std::int64_t extent = x.tensor.shape()[axis];
  return view(Op::slice, x, ir::Slice{axis, extent - 1, extent, -1});
}

Tensor flip(const Operand& x, const std::vector<int>& axes) {
  Tensor flipped = as(x);
  ir::Mask seen(x.tensor.ndim());
  for (const int axis : axes) {
    if (seen[axis_of(x, axis, "flip")]) reject(x.where, "flip", fmt::format("axis {} is named twice", axis));
    seen[axis_of(x, axis, "flip")] = true;
    flipped = flip({flipped, x.where}, axis);
  }
  return flipped;
}

Tensor pad(const Operand& x, int axis, std::int64_t before, std::int64_t after) {
  return view(Op::pad, x, ir::Pad{axis_of(x, axis, "pad"), before, after});
}

Tensor concatenate(const std::vector<Tensor>& parts, int axis, Location where) {
  if (parts.empty()) reject(where, "concatenate", "needs at least one part");
  const CallSite site(where);
  const DType dtype = detail::common_dtype(std::vector<Operand>(parts.begin(), parts.end()));
  detail::Leaves converted;
  for (const Tensor& part : parts) converted.push_back(as(part, dtype));
  return detail::apply(Op::concatenate, converted, ir::Along{axis_of(parts[0], axis, "concatenate")}, where);
}

Tensor stack(const std::vector<Tensor>& parts, int axis, Location where) {
  std::vector<Tensor> rows;
  rows.reserve(parts.size());
  for (const Tensor& part : parts) rows.push_back(expand_dims({part, where}, axis));
  return concatenate(rows, axis, where);
}

Tensor roll(const Operand& x, std::int64_t count, int axis) {
  axis = axis_of(x, axis, "roll");
  return view(Op::shift, x, ir::Shift{axis, -(count % std::max<std::int64_t>(x.tensor.shape()[axis], 1)), true});
}

Tensor shift(const Operand& x, std::int64_t offset, int axis) {
  axis = axis_of(x, axis, "shift");
  const std::int64_t extent = x.tensor.shape()[axis];
  return view(Op::shift, x, ir::Shift{axis, std::clamp(offset, -extent, extent), false});
}

}  // namespace wholestep
