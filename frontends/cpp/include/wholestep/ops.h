#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <wholestep/tensor.h>

// Names, broadcasting and type promotion are NumPy's. A negative axis counts from the end.

namespace wholestep {

// Creation

[[nodiscard]] Tensor full(const Shape& shape, const Operand& value);
[[nodiscard]] Tensor zeros(const Shape& shape, DType dtype = DType::float64, Location where = {});
[[nodiscard]] Tensor ones(const Shape& shape, DType dtype = DType::float64, Location where = {});
[[nodiscard]] Tensor zeros_like(const Operand& x);
/// 0, 1, ..., count - 1.
[[nodiscard]] Tensor arange(std::int64_t count, DType dtype = DType::int64, Location where = {});

// Arithmetic

[[nodiscard]] Tensor operator+(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator-(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator*(const Operand& a, const Operand& b);
/// Integers divide as float64.
[[nodiscard]] Tensor operator/(const Operand& a, const Operand& b);
/// a - b floor(a / b). An integer modulo 0 is 0.
[[nodiscard]] Tensor operator%(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator-(const Operand& x);

[[nodiscard]] Tensor astype(const Operand& x, DType dtype);
[[nodiscard]] Tensor abs(const Operand& x);
[[nodiscard]] Tensor square(const Operand& x);
[[nodiscard]] Tensor sqrt(const Operand& x);
[[nodiscard]] Tensor floor(const Operand& x);
[[nodiscard]] Tensor exp(const Operand& x);
[[nodiscard]] Tensor log(const Operand& x);
[[nodiscard]] Tensor sin(const Operand& x);
[[nodiscard]] Tensor cos(const Operand& x);
[[nodiscard]] Tensor tan(const Operand& x);
[[nodiscard]] Tensor tanh(const Operand& x);
[[nodiscard]] Tensor arctan2(const Operand& y, const Operand& x);
[[nodiscard]] Tensor hypot(const Operand& a, const Operand& b);
/// An integer literal exponent, up to 64 either way, is done by multiplication.
[[nodiscard]] Tensor pow(const Operand& base, const Operand& exponent);
/// NaN if either is NaN.
[[nodiscard]] Tensor minimum(const Operand& a, const Operand& b);
[[nodiscard]] Tensor maximum(const Operand& a, const Operand& b);

// Complex values

[[nodiscard]] Tensor complex(const Operand& re, const Operand& im);
[[nodiscard]] Tensor real(const Operand& z);
[[nodiscard]] Tensor imag(const Operand& z);
[[nodiscard]] Tensor conj(const Operand& z);

// Comparison and logic

[[nodiscard]] Tensor operator<(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator<=(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator>(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator>=(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator==(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator!=(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator&(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator|(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator!(const Operand& x);
[[nodiscard]] Tensor isfinite(const Operand& x);
[[nodiscard]] Tensor where(const Operand& condition, const Operand& if_true, const Operand& if_false);

// Rearrangement. None of these costs a copy in compiled code.

/// One extent may be -1, for whatever is left.
[[nodiscard]] Tensor reshape(const Operand& x, Shape shape);
[[nodiscard]] Tensor expand_dims(const Operand& x, int axis);
[[nodiscard]] Tensor broadcast_to(const Operand& x, const Shape& shape);
/// Axis i of the result is axis `axes[i]` of x. By default the axes are reversed.
[[nodiscard]] Tensor transpose(const Operand& x, std::vector<int> axes = {});
/// x[start:stop:step] along one axis. Negative bounds count from the end; bounds outside the axis are an error.
[[nodiscard]] Tensor slice(const Operand& x, int axis, std::int64_t start, std::int64_t stop, std::int64_t step = 1);
[[nodiscard]] Tensor flip(const Operand& x, int axis);
/// Adds zeros at both ends of one axis.
[[nodiscard]] Tensor pad(const Operand& x, int axis, std::int64_t before, std::int64_t after);
[[nodiscard]] Tensor concatenate(const std::vector<Tensor>& parts, int axis = 0, Location where = {});
[[nodiscard]] Tensor stack(const std::vector<Tensor>& parts, int axis = 0, Location where = {});
/// result[i] = x[i - count], wrapping around.
[[nodiscard]] Tensor roll(const Operand& x, std::int64_t count, int axis);
/// result[i] = x[i + offset], and zero beyond either end.
[[nodiscard]] Tensor shift(const Operand& x, std::int64_t offset, int axis);

// Indexing by integers that may be known only at run time.

enum class Indices : std::uint8_t {
  /// As in NumPy: a negative index counts from the end, and one outside the axis is a ModelError. If the indices are
  /// computed by the program, it checks them as it runs, for which a GPU has to wait.
  check,
  /// An index outside the axis, a negative one included, stands for the nearest within it. This costs nothing.
  clip,
};

/// `length` entries from `start` on, all of which must exist.
[[nodiscard]] Tensor dynamic_slice(const Operand& x, int axis, const Operand& start, std::int64_t length,
                                   Indices mode = Indices::check);
/// x with `part` in place of the entries from `start` on.
[[nodiscard]] Tensor dynamic_update(const Operand& x, int axis, const Operand& start, const Operand& part,
                                    Indices mode = Indices::check);
/// x[..., indices, ...]: the axes of `indices` take the place of `axis`.
[[nodiscard]] Tensor take(const Operand& x, const Operand& indices, int axis = 0, Indices mode = Indices::check);
/// result[i, j] = x[indices[i, j], j] for axis 0, and so on. The two have one rank, and their other axes broadcast.
[[nodiscard]] Tensor take_along_axis(const Operand& x, const Operand& indices, int axis, Indices mode = Indices::check);
/// Its transpose: `count` sums along an axis, with x[i, j] added to result[indices[i, j], j] in order of i.
/// Indices with one axis serve every j.
[[nodiscard]] Tensor segment_sum(const Operand& x, const Operand& indices, std::int64_t count, int axis = 0,
                                 Indices mode = Indices::check);

// Reductions, over every axis or over one. The order of a sum never depends on the number of threads.

[[nodiscard]] Tensor sum(const Operand& x, std::optional<int> axis = {}, bool keepdims = false);
[[nodiscard]] Tensor mean(const Operand& x, std::optional<int> axis = {}, bool keepdims = false);
[[nodiscard]] Tensor min(const Operand& x, std::optional<int> axis = {}, bool keepdims = false);
[[nodiscard]] Tensor max(const Operand& x, std::optional<int> axis = {}, bool keepdims = false);
[[nodiscard]] Tensor all(const Operand& x, std::optional<int> axis = {}, bool keepdims = false);
[[nodiscard]] Tensor any(const Operand& x, std::optional<int> axis = {}, bool keepdims = false);

// Fourier transforms along one axis, of any length n. Forward is exp(-2 pi i jk / n); the inverse divides by n.

[[nodiscard]] Tensor fft(const Operand& x, int axis = -1);
[[nodiscard]] Tensor ifft(const Operand& x, int axis = -1);
/// The modes 0 to n / 2 of real data.
[[nodiscard]] Tensor rfft(const Operand& x, int axis = -1);
/// n real values from the modes 0 to n / 2. Missing modes are zero; the imaginary parts of 0 and n / 2 are ignored.
[[nodiscard]] Tensor irfft(const Operand& x, std::int64_t n, int axis = -1);

}  // namespace wholestep
