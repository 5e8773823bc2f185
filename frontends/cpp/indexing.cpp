#include <wholestep/ops.h>

#include "frontends/cpp/promotion.h"

namespace wholestep {
namespace {

/// The indices, in row-major order, as those of all the lines along an axis.
Tensor for_every_line(const Tensor& indices, int rank, int axis) {
  return reshape(indices, ir::with_extent(Shape(rank, 1), axis, indices.size()));
}

}  // namespace

Tensor take_along_axis(const Operand& x, const Operand& indices, int axis) {
  axis = detail::resolve_axis(axis, x.tensor.ndim(), "take_along_axis", x.where);
  return detail::apply(ir::Op::gather, {detail::as(x), detail::as(indices)}, ir::Along{axis}, x.where);
}

Tensor take(const Operand& x, const Operand& indices, int axis) {
  const detail::CallSite site(x.where);
  const Shape& shape = x.tensor.shape();
  axis = detail::resolve_axis(axis, x.tensor.ndim(), "take", x.where);
  const Tensor chosen = take_along_axis(x, for_every_line(detail::as(indices), x.tensor.ndim(), axis), axis);
  return reshape(chosen, ir::joined(ir::first(shape, axis), indices.tensor.shape(), ir::after(shape, axis + 1)));
}

Tensor segment_sum(const Operand& x, const Operand& indices, std::int64_t count, int axis) {
  const detail::CallSite site(x.where);
  const int rank = x.tensor.ndim();
  axis = detail::resolve_axis(axis, rank, "segment_sum", x.where);
  const Tensor choice = indices.tensor.ndim() == 1 ? for_every_line(indices.tensor, rank, axis) : indices.tensor;
  const DType dtype = x.tensor.dtype() == DType::boolean ? DType::int64 : x.tensor.dtype();
  return detail::apply(ir::Op::segment_sum, {detail::as(x, dtype), choice}, ir::Segments{axis, count}, x.where);
}

}  // namespace wholestep
