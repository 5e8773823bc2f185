#pragma once

#include <vector>

#include <wholestep/tensor.h>

namespace wholestep {

/// A periodic box of any number of axes, for real fields held as Fourier modes.
///
/// Only the band 3|m| < n of each axis is stored. A product of two fields, formed on the grid, therefore comes back
/// from `to_spectral` free of aliasing (the two-thirds rule), and no work is spent on the modes that would be dropped.
/// Modes are amplitudes: f(x) = sum of f_m exp(i k x), with k = 2 pi m / length. The last axis holds m = 0, 1, ..., M
/// and the others 0, 1, ..., M, -M, ..., -1. A field may have leading axes, which are a batch.
class SpectralGrid {
 public:
  SpectralGrid(Shape shape, std::vector<double> lengths, DType dtype = DType::float64, Location where = {});

  /// The same modes on more points, so that a product of so many fields comes back free of aliasing.
  [[nodiscard]] SpectralGrid for_products_of(int factors) const;

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Shape& spectral_shape() const { return spectral_shape_; }
  [[nodiscard]] const std::vector<double>& lengths() const { return lengths_; }
  [[nodiscard]] DType dtype() const { return dtype_; }

  /// i * length / n along one axis, shaped to broadcast against a field on the grid.
  [[nodiscard]] Tensor coordinate(int axis, Location where = {}) const;
  /// k along one axis, shaped to broadcast against modes.
  [[nodiscard]] Tensor wavenumber(int axis, Location where = {}) const;
  [[nodiscard]] Tensor k_squared() const;

  /// The modes in the band of a field on the grid.
  [[nodiscard]] Tensor to_spectral(const Operand& field) const;
  [[nodiscard]] Tensor to_real(const Operand& modes) const;

  // These take modes and return modes.
  [[nodiscard]] Tensor derivative(const Operand& modes, int axis) const;
  [[nodiscard]] Tensor ddx(const Operand& modes) const { return derivative(modes, 0); }
  [[nodiscard]] Tensor ddy(const Operand& modes) const { return derivative(modes, 1); }
  [[nodiscard]] Tensor laplacian(const Operand& modes) const;
  /// The solution whose mean is zero.
  [[nodiscard]] Tensor inverse_laplacian(const Operand& modes) const;

 private:
  Shape shape_;
  /// The shape that fixes the band.
  Shape nominal_shape_;
  Shape spectral_shape_;
  std::vector<double> lengths_;
  DType dtype_;
  std::vector<Tensor> wavenumbers_;
};

}  // namespace wholestep
