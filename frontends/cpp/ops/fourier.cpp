#include <wholestep/ops.h>

#include "frontends/cpp/promotion.h"

namespace wholestep {
namespace {

/// Fills in the axis, the band and, where the operand shows it, the length.
Tensor transform(std::string_view function, const Operand& x, int axis, ir::Fft fft) {
  const CallSite site(x.where);
  fft.axis = detail::resolve_axis(axis, x.tensor.ndim(), function, x.where);
  const std::int64_t extent = x.tensor.shape()[fft.axis];
  if (!fft.real_output()) fft.length = extent;
  fft.head = fft.inverse ? extent : fft.all_modes();
  const DType dtype = detail::inexact(x.tensor.dtype());
  const Tensor operand = detail::as(x, fft.real_input() ? dtype : ir::complex_dtype(dtype));
  const Tensor result = detail::apply(ir::Op::fft, {operand}, fft, x.where);
  return fft.inverse ? result * (1.0 / static_cast<double>(fft.length)) : result;
}

}  // namespace

Tensor fft(const Operand& x, int axis) { return transform("fft", x, axis, {}); }
Tensor ifft(const Operand& x, int axis) { return transform("ifft", x, axis, {.inverse = true}); }
Tensor rfft(const Operand& x, int axis) { return transform("rfft", x, axis, {.real = true}); }

Tensor irfft(const Operand& x, std::int64_t n, int axis) {
  return transform("irfft", x, axis, {.length = n, .inverse = true, .real = true});
}

}  // namespace wholestep
