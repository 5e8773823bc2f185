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
/// floor(a / b), and exact for integers. An integer over 0 is 0.
[[nodiscard]] Tensor floor_divide(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator-(const Operand& x);

[[nodiscard]] Tensor astype(const Operand& x, DType dtype);
[[nodiscard]] Tensor abs(const Operand& x);
[[nodiscard]] Tensor square(const Operand& x);
[[nodiscard]] Tensor reciprocal(const Operand& x);
/// -1, 0, 1 or NaN; z / |z| if complex.
[[nodiscard]] Tensor sign(const Operand& x);
[[nodiscard]] Tensor copysign(const Operand& size, const Operand& sign);
[[nodiscard]] Tensor nextafter(const Operand& x, const Operand& towards);
[[nodiscard]] Tensor floor(const Operand& x);
[[nodiscard]] Tensor ceil(const Operand& x);
[[nodiscard]] Tensor trunc(const Operand& x);
/// Halves go to the even neighbour.
[[nodiscard]] Tensor round(const Operand& x);
/// NaN if either is NaN.
[[nodiscard]] Tensor minimum(const Operand& a, const Operand& b);
[[nodiscard]] Tensor maximum(const Operand& a, const Operand& b);
[[nodiscard]] Tensor clip(const Operand& x, const Operand& low, const Operand& high);

// Elementary functions. Complex ones have C's branch cuts, where the sign of a zero chooses the side.

[[nodiscard]] Tensor sqrt(const Operand& x);
/// An integer literal exponent, up to 64 either way, is done by multiplication.
[[nodiscard]] Tensor pow(const Operand& base, const Operand& exponent);
[[nodiscard]] Tensor exp(const Operand& x);
[[nodiscard]] Tensor expm1(const Operand& x);
[[nodiscard]] Tensor log(const Operand& x);
[[nodiscard]] Tensor log1p(const Operand& x);
[[nodiscard]] Tensor log2(const Operand& x);
[[nodiscard]] Tensor log10(const Operand& x);
[[nodiscard]] Tensor sin(const Operand& x);
[[nodiscard]] Tensor cos(const Operand& x);
[[nodiscard]] Tensor tan(const Operand& x);
[[nodiscard]] Tensor arcsin(const Operand& x);
[[nodiscard]] Tensor arccos(const Operand& x);
[[nodiscard]] Tensor arctan(const Operand& x);
[[nodiscard]] Tensor sinh(const Operand& x);
[[nodiscard]] Tensor cosh(const Operand& x);
[[nodiscard]] Tensor tanh(const Operand& x);
[[nodiscard]] Tensor arcsinh(const Operand& x);
[[nodiscard]] Tensor arccosh(const Operand& x);
[[nodiscard]] Tensor arctanh(const Operand& x);

// Those of real values only

[[nodiscard]] Tensor arctan2(const Operand& y, const Operand& x);
[[nodiscard]] Tensor hypot(const Operand& a, const Operand& b);
/// log(exp(a) + exp(b)), with no overflow on the way.
[[nodiscard]] Tensor logaddexp(const Operand& a, const Operand& b);
[[nodiscard]] Tensor erf(const Operand& x);
[[nodiscard]] Tensor erfc(const Operand& x);

// Complex values

[[nodiscard]] Tensor complex(const Operand& re, const Operand& im);
[[nodiscard]] Tensor real(const Operand& z);
[[nodiscard]] Tensor imag(const Operand& z);
[[nodiscard]] Tensor conj(const Operand& z);

// Comparison, logic and bits

[[nodiscard]] Tensor operator<(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator<=(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator>(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator>=(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator==(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator!=(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator!(const Operand& x);
/// These four are logical on bools, and bitwise on integers.
[[nodiscard]] Tensor operator&(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator|(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator^(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator~(const Operand& x);
/// A count that is negative, or not below the width, shifts every bit out. A right shift keeps the sign.
[[nodiscard]] Tensor operator<<(const Operand& x, const Operand& count);
[[nodiscard]] Tensor operator>>(const Operand& x, const Operand& count);
[[nodiscard]] Tensor signbit(const Operand& x);
[[nodiscard]] Tensor isnan(const Operand& x);
[[nodiscard]] Tensor isinf(const Operand& x);
[[nodiscard]] Tensor isfinite(const Operand& x);
[[nodiscard]] Tensor where(const Operand& condition, const Operand& if_true, const Operand& if_false);

// Rearrangement. None of these costs a copy in compiled code.

/// One extent may be -1, for whatever is left.
[[nodiscard]] Tensor reshape(const Operand& x, Shape shape);
[[nodiscard]] Tensor expand_dims(const Operand& x, int axis);
[[nodiscard]] Tensor broadcast_to(const Operand& x, const Shape& shape);
/// Axis i of the result is axis `axes[i]` of x. By default the axes are reversed.
[[nodiscard]] Tensor transpose(const Operand& x, std::vector<int> axes = {});
[[nodiscard]] Tensor moveaxis(const Operand& x, int from, int to);
/// x[start:stop:step] along one axis. Negative bounds count from the end; bounds outside the axis are an error.
/// A negative step reaches the first entry with a stop of -extent - 1.
[[nodiscard]] Tensor slice(const Operand& x, int axis, std::int64_t start, std::int64_t stop, std::int64_t step = 1);
[[nodiscard]] Tensor flip(const Operand& x, int axis);
[[nodiscard]] Tensor flip(const Operand& x, const std::vector<int>& axes);
/// Adds zeros at both ends of one axis.
[[nodiscard]] Tensor pad(const Operand& x, int axis, std::int64_t before, std::int64_t after);
[[nodiscard]] Tensor concatenate(const std::vector<Tensor>& parts, int axis = 0, Location where = {});
[[nodiscard]] Tensor stack(const std::vector<Tensor>& parts, int axis = 0, Location where = {});
/// result[i] = x[i - count], wrapping around.
[[nodiscard]] Tensor roll(const Operand& x, std::int64_t count, int axis);
/// result[i] = x[i + offset], and zero beyond either end.
[[nodiscard]] Tensor shift(const Operand& x, std::int64_t offset, int axis);

// Indexing by integers that may be known only at run time. Those that are known sooner, and that spell a few slices,
// cost no more than the slices.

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
/// The extremes in place of the sums. That of no entries is an infinity, or the furthest integer.
[[nodiscard]] Tensor segment_min(const Operand& x, const Operand& indices, std::int64_t count, int axis = 0,
                                 Indices mode = Indices::check);
[[nodiscard]] Tensor segment_max(const Operand& x, const Operand& indices, std::int64_t count, int axis = 0,
                                 Indices mode = Indices::check);

/// What becomes of an entry to which values are sent. Of several that are set, the last stays.
enum class Scatter : std::uint8_t { set, add, min, max };

/// x with `values` sent to the entries that `take` would read. They broadcast to the shape that it would give.
[[nodiscard]] Tensor scatter(const Operand& x, const Operand& indices, const Operand& values, int axis = 0,
                             Scatter how = Scatter::set, Indices mode = Indices::check);
/// Likewise for `take_along_axis`.
[[nodiscard]] Tensor scatter_along_axis(const Operand& x, const Operand& indices, const Operand& values, int axis,
                                        Scatter how = Scatter::set, Indices mode = Indices::check);

// Ordering of real values. NaN comes last, and equal entries keep their order.

/// Descending order has NaN first.
[[nodiscard]] Tensor sort(const Operand& x, int axis = -1, bool descending = false);
[[nodiscard]] Tensor argsort(const Operand& x, int axis = -1, bool descending = false);

enum class Side : std::uint8_t { left, right };

/// For each value, how many entries of an ascending vector come before it; from the right, equal ones count too.
[[nodiscard]] Tensor searchsorted(const Operand& sorted, const Operand& values, Side side = Side::left);

// Reductions, over every axis or over one. The order of a sum never depends on the number of threads.

[[nodiscard]] Tensor sum(const Operand& x, std::optional<int> axis = {}, bool keepdims = false);
[[nodiscard]] Tensor prod(const Operand& x, std::optional<int> axis = {}, bool keepdims = false);
[[nodiscard]] Tensor mean(const Operand& x, std::optional<int> axis = {}, bool keepdims = false);
/// The sum of |x - mean|² over the count less `ddof`, and its root, which NumPy calls std.
[[nodiscard]] Tensor var(const Operand& x, std::optional<int> axis = {}, bool keepdims = false, double ddof = 0);
[[nodiscard]] Tensor stddev(const Operand& x, std::optional<int> axis = {}, bool keepdims = false, double ddof = 0);
[[nodiscard]] Tensor min(const Operand& x, std::optional<int> axis = {}, bool keepdims = false);
[[nodiscard]] Tensor max(const Operand& x, std::optional<int> axis = {}, bool keepdims = false);
/// The first place of the extreme, or of NaN. Over every axis, places are counted in row-major order.
[[nodiscard]] Tensor argmin(const Operand& x, std::optional<int> axis = {}, bool keepdims = false);
[[nodiscard]] Tensor argmax(const Operand& x, std::optional<int> axis = {}, bool keepdims = false);
[[nodiscard]] Tensor all(const Operand& x, std::optional<int> axis = {}, bool keepdims = false);
[[nodiscard]] Tensor any(const Operand& x, std::optional<int> axis = {}, bool keepdims = false);

// Running totals, along one axis or through all the elements in row-major order, and their inverse.

[[nodiscard]] Tensor cumsum(const Operand& x, std::optional<int> axis = {});
[[nodiscard]] Tensor cumprod(const Operand& x, std::optional<int> axis = {});
/// x[i + 1] - x[i], taken n times over.
[[nodiscard]] Tensor diff(const Operand& x, int n = 1, int axis = -1);

// Fourier transforms along one axis, of any length n. Forward is exp(-2 pi i jk / n); the inverse divides by n.

[[nodiscard]] Tensor fft(const Operand& x, int axis = -1);
[[nodiscard]] Tensor ifft(const Operand& x, int axis = -1);
/// The modes 0 to n / 2 of real data.
[[nodiscard]] Tensor rfft(const Operand& x, int axis = -1);
/// n real values from the modes 0 to n / 2. Missing modes are zero; the imaginary parts of 0 and n / 2 are ignored.
[[nodiscard]] Tensor irfft(const Operand& x, std::int64_t n, int axis = -1);

// Cosine and sine transforms of types 1 to 4 along one axis, as SciPy defines them.

/// Which direction divides by the length of the period. With `ortho` the matrix is orthogonal.
enum class Norm : std::uint8_t { backward, ortho, forward };

[[nodiscard]] Tensor dct(const Operand& x, int type = 2, int axis = -1, Norm norm = Norm::backward);
[[nodiscard]] Tensor idct(const Operand& x, int type = 2, int axis = -1, Norm norm = Norm::backward);
[[nodiscard]] Tensor dst(const Operand& x, int type = 2, int axis = -1, Norm norm = Norm::backward);
[[nodiscard]] Tensor idst(const Operand& x, int type = 2, int axis = -1, Norm norm = Norm::backward);

// Convolution over the last axes of x, as many as the kernel has. Others are a batch, and integers count as float64.

enum class Convolution : std::uint8_t {
  /// Wherever the two overlap: n + k - 1 entries.
  full,
  /// The n of those from (k - 1) / 2 on.
  same,
  /// Wherever one covers the other.
  valid,
  /// As `same`, with x periodic.
  wrap,
};

/// A kernel of more than 64 elements goes through the FFT. Errors are then relative to the largest entries, and NaN
/// spreads to all.
[[nodiscard]] Tensor convolve(const Operand& x, const Operand& kernel, Convolution mode = Convolution::full);
/// The same with the kernel reversed and conjugated.
[[nodiscard]] Tensor correlate(const Operand& x, const Operand& kernel, Convolution mode = Convolution::full);

}  // namespace wholestep
