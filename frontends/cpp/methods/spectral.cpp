#include <wholestep/spectral.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "frontends/cpp/promotion.h"

namespace wholestep {
namespace {

/// The transform along one axis of a grid, for a field with `batch` leading axes. The band is 3|m| < nominal.
ir::Fft band_transform(const Shape& shape, const Shape& nominal, int axis, int batch, bool inverse) {
  const std::int64_t highest = (nominal[axis] - 1) / 3;
  const bool is_last = axis + 1 == shape.size();
  return {batch + axis, shape[axis], inverse, is_last, highest + 1, is_last ? 0 : highest};
}

/// The first length from n on whose transforms are fast, and whose lines fill vectors.
std::int64_t fast_length(std::int64_t n) {
  for (n = ir::round_up(n, n < 32 ? 2 : 8);; n += n < 32 ? 2 : 8) {
    std::int64_t rest = n;
    for (const int factor : {2, 3, 5}) {
      while (rest % factor == 0) rest /= factor;
    }
    if (rest == 1) return n;
  }
}

template <class Element>
Tensor along_axis(int axis, std::size_t rank, std::int64_t count, DType dtype, const Element& element) {
  Array values(DType::float64, ir::with_extent(Shape(rank, 1), axis, count));
  for (std::int64_t i = 0; i < count; ++i) values.values<double>()[i] = element(static_cast<double>(i));
  return values.astype(dtype);
}

/// The number of leading axes that `x` has beyond `shape`.
int batch_rank(std::string_view function, const Operand& x, const Shape& shape, std::string_view expected) {
  const Shape& own = x.tensor.shape();
  if (own.size() < shape.size() || !std::equal(shape.rbegin(), shape.rend(), own.rbegin())) {
    detail::reject(
        x.where, function,
        fmt::format("takes {}, of shape {}, not {}", expected, to_string(shape), to_string(x.tensor.state()->type)));
  }
  return static_cast<int>(own.size() - shape.size());
}

}  // namespace

SpectralGrid::SpectralGrid(Shape shape, std::vector<double> lengths, DType dtype, Location where)
    : shape_(shape), nominal_shape_(std::move(shape)), lengths_(std::move(lengths)), dtype_(dtype) {
  const auto require = [&](bool holds, std::string_view message) {
    if (!holds) detail::reject(where, "SpectralGrid", message);
  };
  require(!shape_.empty() && shape_.size() == lengths_.size(), "needs one size and one length for each axis");
  require(ir::within_limits(shape_) && ir::element_count(shape_) > 0, "cannot have the shape " + to_string(shape_));
  require(ir::is_float(dtype), "the type must be float32 or float64");
  for (int axis = 0; axis < shape_.size(); ++axis) {
    const double length = lengths_[axis];
    require(length > 0 && std::isfinite(length), fmt::format("a length must be positive, not {}", length));
    const ir::Fft band = band_transform(shape_, nominal_shape_, axis, 0, false);
    spectral_shape_.push_back(band.modes());
    wavenumbers_.push_back(along_axis(axis, shape_.size(), band.modes(), dtype, [&](double i) {
      return 2 * std::numbers::pi * (i < band.head ? i : i - band.modes()) / length;
    }));
  }
}

SpectralGrid SpectralGrid::for_products_of(int factors) const {
  SpectralGrid finer = *this;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    const std::int64_t needed = (factors + 1) * ((nominal_shape_[axis] - 1) / 3) + 1;
    if (needed > shape_[axis]) finer.shape_[axis] = fast_length(needed);
  }
  return finer;
}

Tensor SpectralGrid::coordinate(int axis, Location where) const {
  axis = detail::resolve_axis(axis, static_cast<int>(shape_.size()), "coordinate", where);
  const std::int64_t n = shape_[axis];
  return along_axis(axis, shape_.size(), n, dtype_, [&](double i) { return i * lengths_[axis] / n; });
}

Tensor SpectralGrid::wavenumber(int axis, Location where) const {
  return wavenumbers_[detail::resolve_axis(axis, static_cast<int>(shape_.size()), "wavenumber", where)];
}

Tensor SpectralGrid::k_squared() const {
  Tensor total = square(wavenumbers_[0]);
  for (std::size_t axis = 1; axis < shape_.size(); ++axis) total = total + square(wavenumbers_[axis]);
  return total;
}

Tensor SpectralGrid::to_spectral(const Operand& field) const {
  const CallSite site(field.where);
  const int batch = batch_rank("to_spectral", field, shape_, "a field on the grid");
  if (ir::is_complex(field.tensor.dtype())) detail::reject(field.where, "to_spectral", "the field must be real");
  Tensor modes = astype(field, dtype_);
  for (int axis = static_cast<int>(shape_.size()); axis-- > 0;) {
    modes =
        detail::apply(ir::Op::fft, {modes}, band_transform(shape_, nominal_shape_, axis, batch, false), field.where);
  }
  return modes * (1.0 / static_cast<double>(ir::element_count(shape_)));
}

Tensor SpectralGrid::to_real(const Operand& modes) const {
  const CallSite site(modes.where);
  const int batch = batch_rank("to_real", modes, spectral_shape_, "modes");
  Tensor field = astype(modes, ir::complex_dtype(dtype_));
  for (int axis = 0; axis < shape_.size(); ++axis) {
    field = detail::apply(ir::Op::fft, {field}, band_transform(shape_, nominal_shape_, axis, batch, true), modes.where);
  }
  return field;
}

Tensor SpectralGrid::derivative(const Operand& modes, int axis) const {
  const CallSite site(modes.where);
  batch_rank("derivative", modes, spectral_shape_, "modes");
  return std::complex(0.0, 1.0) * wavenumber(axis) * modes;
}

Tensor SpectralGrid::laplacian(const Operand& modes) const {
  const CallSite site(modes.where);
  batch_rank("laplacian", modes, spectral_shape_, "modes");
  return -k_squared() * modes;
}

Tensor SpectralGrid::inverse_laplacian(const Operand& modes) const {
  const CallSite site(modes.where);
  batch_rank("inverse_laplacian", modes, spectral_shape_, "modes");
  const Tensor k2 = k_squared();
  return where(k2 == 0, 0, -1 / where(k2 == 0, 1, k2)) * modes;
}

}  // namespace wholestep
