#include <wholestep/ops.h>

#include "frontends/cpp/ops/lines.h"
#include "frontends/cpp/promotion.h"

namespace wholestep {
namespace {

using ir::Op;

Tensor reduce(std::string_view function, Op combine, const Operand& x, DType dtype, std::optional<int> axis,
              bool keepdims) {
  const CallSite site(x.where);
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
  const CallSite site(x.where);
  return reduce(function, combine, astype(x, DType::boolean), DType::int32, axis, keepdims) > 0;
}

/// A reduction that is no op: `of_lines` takes a tensor and an axis, which it leaves with extent 1.
template <class OfLines>
Tensor reduce_by(const OfLines& of_lines, std::string_view function, const Operand& x, std::optional<int> axis,
                 bool keepdims) {
  const CallSite site(x.where);
  if (!axis) return reshape(of_lines(reshape(x, {x.tensor.size()}), 0), Shape(keepdims ? x.tensor.ndim() : 0, 1));
  const int along = detail::resolve_axis(*axis, x.tensor.ndim(), function, x.where);
  const Tensor result = of_lines(x.tensor, along);
  return keepdims ? result
                  : reshape(result, ir::joined(ir::first(result.shape(), along), ir::after(result.shape(), along + 1)));
}

/// A tree of products, whose derivative divides by nothing.
Tensor product_of_lines(const Tensor& x, int axis) {
  const std::int64_t extent = x.shape()[axis];
  Tensor factors = detail::as(x, detail::total_dtype(x.dtype()));
  if (extent == 0) return ones(ir::with_extent(x.shape(), axis, 1), factors.dtype());
  if (extent == 1) return factors;
  const std::int64_t half = extent / 2;
  const Tensor product = product_of_lines(slice(factors, axis, 0, half) * slice(factors, axis, half, 2 * half), axis);
  return extent % 2 == 0 ? product : product * slice(factors, axis, -1, extent);
}

Tensor place_of_extreme(std::string_view function, Op combine, const Operand& x, std::optional<int> axis,
                        bool keepdims) {
  detail::expect_real(x, function);
  const auto of_lines = [&](const Tensor& lines, int along) {
    const Tensor keys = detail::as_keys(lines);
    const std::int64_t last = keys.shape()[along] - 1;
    const Tensor is_extreme = (keys == extreme(function, combine, keys, along, true)) | isnan(keys);
    return min(where(is_extreme, detail::positions(keys, along), last), along, true);
  };
  const Tensor place = reduce_by(of_lines, function, x, axis, keepdims);
  return detail::known_below(place, terms(function, x, axis));
}

Tensor variance(std::string_view function, const Operand& x, std::optional<int> axis, bool keepdims, double ddof) {
  const CallSite site(x.where);
  const double freedom = std::max(static_cast<double>(terms(function, x, axis)) - ddof, 0.0);
  const Tensor deviation = x - mean(x, axis, true);
  return sum(real(deviation * conj(deviation)), axis, keepdims) / freedom;
}

}  // namespace

Tensor sum(const Operand& x, std::optional<int> axis, bool keepdims) {
  return reduce("sum", Op::add, x, detail::total_dtype(x.tensor.dtype()), axis, keepdims);
}

Tensor prod(const Operand& x, std::optional<int> axis, bool keepdims) {
  return reduce_by(product_of_lines, "prod", x, axis, keepdims);
}

Tensor mean(const Operand& x, std::optional<int> axis, bool keepdims) {
  const CallSite site(x.where);
  return reduce("mean", Op::add, x, detail::inexact(x.tensor.dtype()), axis, keepdims) / terms("mean", x, axis);
}

Tensor var(const Operand& x, std::optional<int> axis, bool keepdims, double ddof) {
  return variance("var", x, axis, keepdims, ddof);
}
Tensor stddev(const Operand& x, std::optional<int> axis, bool keepdims, double ddof) {
  return sqrt({variance("stddev", x, axis, keepdims, ddof), x.where});
}

Tensor min(const Operand& x, std::optional<int> axis, bool keepdims) {
  return extreme("min", Op::minimum, x, axis, keepdims);
}
Tensor max(const Operand& x, std::optional<int> axis, bool keepdims) {
  return extreme("max", Op::maximum, x, axis, keepdims);
}
Tensor argmin(const Operand& x, std::optional<int> axis, bool keepdims) {
  return place_of_extreme("argmin", Op::minimum, x, axis, keepdims);
}
Tensor argmax(const Operand& x, std::optional<int> axis, bool keepdims) {
  return place_of_extreme("argmax", Op::maximum, x, axis, keepdims);
}
Tensor all(const Operand& x, std::optional<int> axis, bool keepdims) {
  return quantify("all", Op::minimum, x, axis, keepdims);
}
Tensor any(const Operand& x, std::optional<int> axis, bool keepdims) {
  return quantify("any", Op::maximum, x, axis, keepdims);
}

}  // namespace wholestep
