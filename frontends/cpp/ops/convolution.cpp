#include <wholestep/ops.h>

#include <algorithm>
#include <numeric>

#include "frontends/cpp/promotion.h"

// Along each axis, result[i] is the sum of kernel[j] x[start + i - j]. Here both have all the axes, batch included.

namespace wholestep {
namespace {

constexpr std::int64_t most_direct_terms = 64;

/// The part of the full convolution that is wanted along one axis.
struct Window {
  int axis = 0;
  std::int64_t start = 0;
  std::int64_t length = 0;
};

/// The terms are added to one running sum, in the row-major order of the kernel.
void add_shifts(std::optional<Tensor>& total, const Tensor& x, const Tensor& kernel, std::span<const Window> windows,
                bool wraps) {
  if (windows.empty()) {
    total = total ? *total + kernel * x : kernel * x;
    return;
  }
  const auto [axis, start, length] = windows[0];
  const std::int64_t taps = kernel.shape()[axis];
  const Tensor padded = pad(x, axis, 0, std::max<std::int64_t>(length - x.shape()[axis], 0));
  for (std::int64_t j = 0; j < taps; ++j) {
    const Tensor moved = wraps ? roll(x, j - start, axis) : slice(shift(padded, start - j, axis), axis, 0, length);
    add_shifts(total, moved, slice(kernel, axis, j, j + 1), windows.subspan(1), wraps);
  }
}

/// The least even length from `least` on that has no prime factor above 5.
std::int64_t quick_length(std::int64_t least) {
  for (std::int64_t length = ir::round_up(least, 2);; length += 2) {
    std::int64_t rest = length;
    while (std::gcd(rest, 30) > 1) rest /= std::gcd(rest, 30);
    if (rest == 1) return length;
  }
}

/// A circular convolution. Unless it is to wrap, the period is so long that nothing wraps into the window.
Tensor by_transforms(Tensor x, Tensor kernel, std::span<const Window> windows, bool wraps) {
  if (windows.empty()) return x * kernel;
  const auto [axis, start, length] = windows.back();
  const std::int64_t extent = x.shape()[axis];
  const std::int64_t taps = kernel.shape()[axis];
  const std::int64_t period = wraps ? extent : quick_length(std::max(extent + taps - 1 - start, start + length));
  x = pad(x, axis, 0, period - extent);
  kernel =
      taps <= period ? pad(kernel, axis, 0, period - taps) : segment_sum(kernel, arange(taps) % period, period, axis);
  const std::span others = windows.first(windows.size() - 1);
  const Tensor circular = ir::is_complex(x.dtype())
                              ? ifft(by_transforms(fft(x, axis), fft(kernel, axis), others, wraps), axis)
                              : irfft(by_transforms(rfft(x, axis), rfft(kernel, axis), others, wraps), period, axis);
  return wraps ? roll(circular, -start, axis) : slice(circular, axis, start, start + length);
}

Window window_of(Convolution mode, int axis, std::int64_t extent, std::int64_t taps) {
  if (mode == Convolution::full) return {axis, 0, extent == 0 ? 0 : extent + taps - 1};
  return mode == Convolution::valid ? Window{axis, taps - 1, extent - taps + 1} : Window{axis, (taps - 1) / 2, extent};
}

Tensor convolution(std::string_view function, const Operand& x, const Operand& kernel, Convolution mode) {
  const Shape& taps = kernel.tensor.shape();
  const auto refuse = [&](std::string_view reason) {
    detail::reject(x.where, function,
                   fmt::format("a kernel of shape {} does not suit shape {}: {}", to_string(taps),
                               to_string(x.tensor.shape()), reason));
  };
  const int batch = x.tensor.ndim() - kernel.tensor.ndim();
  if (batch < 0) refuse("it has more axes");
  if (kernel.tensor.size() == 0) refuse("it has no elements");
  const DType dtype = detail::inexact(detail::common_dtype(std::vector{x, kernel}));
  Tensor signal = detail::as(x, dtype);
  Tensor weights = reshape(detail::as(kernel, dtype), ir::joined(Shape(batch, 1), taps));
  const Shape extents = ir::after(signal.shape(), batch);
  if (mode == Convolution::valid && !std::ranges::equal(extents, taps, std::greater_equal())) {
    if (!std::ranges::equal(extents, taps, std::less_equal())) refuse("neither covers the other");
    if (std::ranges::count(extents, 0) > 0) refuse("there is nothing to cover");
    std::swap(signal, weights);
  }

  std::vector<Window> windows;
  Shape shape = x.tensor.shape();
  for (int axis = batch; axis < x.tensor.ndim(); ++axis) {
    windows.push_back(window_of(mode, axis, signal.shape()[axis], weights.shape()[axis]));
    shape[axis] = windows.back().length;
  }
  if (x.tensor.size() == 0) return zeros(shape, dtype);
  const bool wraps = mode == Convolution::wrap;
  if (ir::element_count(ir::after(weights.shape(), batch)) > most_direct_terms)
    return by_transforms(signal, weights, windows, wraps);
  std::optional<Tensor> total;
  add_shifts(total, signal, weights, windows, wraps);
  return *total;
}

}  // namespace

Tensor convolve(const Operand& x, const Operand& kernel, Convolution mode) {
  const CallSite site(x.where);
  return convolution("convolve", x, kernel, mode);
}

Tensor correlate(const Operand& x, const Operand& kernel, Convolution mode) {
  const CallSite site(x.where);
  std::vector<int> axes(kernel.tensor.ndim());
  std::iota(axes.begin(), axes.end(), 0);
  return convolution("correlate", x, conj(flip(kernel, axes)), mode);
}

}  // namespace wholestep
