#include <wholestep/ops.h>

#include "frontends/cpp/promotion.h"

namespace wholestep {
namespace {

using ir::Op;

Tensor reduce(std::string_view function, Op combine, const Operand& x, DType dtype, std::optional<int> axis,
              bool keepdims) {
  const detail::CallSite site(x.where);
  const int rank = x.tensor.ndim();
  const int first = axis ? detail::resolve_axis(*axis, rank, function, x.where) : 0;
  const int end = axis ? first + 1 : rank;
  Tensor result = detail::as(x, dtype);
  // The last axis goes first, since its elements are neighbours in memory.
  for (int each = end; each-- > first;)
    result = detail::apply(Op::reduce, {result}, ir::Reduce{each, combine}, x.where);
  Shape shape = result.shape();
  if (!keepdims) shape.erase(shape.begin() + first, shape.begin() + end);
  return reshape(result, shape);
}

std::int64_t terms(std::string_view function, const Operand& x, std::optional<int> axis) {
  return axis ? x.tensor.shape()[detail::resolve_axis(*axis, x.tensor.ndim(), function, x.where)] : x.tensor.size();
}

Tensor extreme(std::string_view function, Op combine, const Operand& x, std::optional<int> axis, bool keepdims) {
  if (terms(function, x, axis) == 0) detail::reject(x.where, function, "there are no elements to choose from");
  return reduce(function, combine, x, x.tensor.dtype(), axis, keepdims);
}

Tensor quantify(std::string_view function, Op combine, const Operand& x, std::optional<int> axis, bool keepdims) {
  const detail::CallSite site(x.where);
  return reduce(function, combine, astype(x, DType::boolean), DType::int32, axis, keepdims) > 0;
}

}  // namespace

Tensor sum(const Operand& x, std::optional<int> axis, bool keepdims) {
  const DType dtype = x.tensor.dtype();
  return reduce("sum", Op::add, x, detail::inexact(dtype) == dtype ? dtype : DType::int64, axis, keepdims);
}

Tensor mean(const Operand& x, std::optional<int> axis, bool keepdims) {
  const detail::CallSite site(x.where);
  return reduce("mean", Op::add, x, detail::inexact(x.tensor.dtype()), axis, keepdims) / terms("mean", x, axis);
}

Tensor min(const Operand& x, std::optional<int> axis, bool keepdims) {
  return extreme("min", Op::minimum, x, axis, keepdims);
}
Tensor max(const Operand& x, std::optional<int> axis, bool keepdims) {
  return extreme("max", Op::maximum, x, axis, keepdims);
}
Tensor all(const Operand& x, std::optional<int> axis, bool keepdims) {
  return quantify("all", Op::minimum, x, axis, keepdims);
}
Tensor any(const Operand& x, std::optional<int> axis, bool keepdims) {
  return quantify("any", Op::maximum, x, axis, keepdims);
}

}  // namespace wholestep
