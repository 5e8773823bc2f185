#include <wholestep/ops.h>

#include "frontends/cpp/ops/lines.h"
#include "frontends/cpp/promotion.h"

namespace wholestep {
namespace {

Tensor recurrence(const Tensor& factors, const Tensor& terms, int axis) {
  return detail::apply(ir::Op::recurrence, {factors, terms}, ir::Recurrence{axis}, {});
}

Tensor running_sums(const Tensor& x, int axis) {
  if (ir::is_complex(x.dtype())) return complex(running_sums(real(x), axis), running_sums(imag(x), axis));
  return recurrence(ones(Shape(x.ndim(), 1), x.dtype()), x, axis);
}

Tensor running_products(const Tensor& x, int axis) {
  const Tensor position = detail::positions(x, axis);
  // Minus zero is what leaves every product as it is.
  if (!ir::is_complex(x.dtype())) return recurrence(x, where(position == 0, x, detail::literal(-0.0, x.dtype())), axis);
  // A recurrence is real, so each round doubles the number of factors instead.
  Tensor products = x;
  for (std::int64_t reach = 1; reach < x.shape()[axis]; reach *= 2)
    products = where(position < reach, products, products * shift(products, -reach, axis));
  return products;
}

Tensor running(Tensor (*totals)(const Tensor&, int), std::string_view function, const Operand& x,
               std::optional<int> axis) {
  const CallSite site(x.where);
  const Tensor entries = detail::as(x, detail::total_dtype(x.tensor.dtype()));
  if (!axis) return totals(reshape(entries, {entries.size()}), 0);
  return totals(entries, detail::resolve_axis(*axis, entries.ndim(), function, x.where));
}

}  // namespace

Tensor cumsum(const Operand& x, std::optional<int> axis) { return running(running_sums, "cumsum", x, axis); }
Tensor cumprod(const Operand& x, std::optional<int> axis) { return running(running_products, "cumprod", x, axis); }

Tensor diff(const Operand& x, int n, int axis) {
  const CallSite site(x.where);
  axis = detail::resolve_axis(axis, x.tensor.ndim(), "diff", x.where);
  if (n < 0) detail::reject(x.where, "diff", fmt::format("the order must not be negative, as {} is", n));
  Tensor result = x.tensor;
  for (; n > 0 && result.shape()[axis] > 0; --n) {
    const Tensor later = slice(result, axis, 1, result.shape()[axis]);
    const Tensor earlier = slice(result, axis, 0, -1);
    result = result.dtype() == DType::boolean ? later != earlier : later - earlier;
  }
  return result;
}

}  // namespace wholestep
