#pragma once

#include <wholestep/system.h>

namespace wholestep::plasma {

/// Fourier modes of a periodic square with |m| <= highest along both axes, in the layout of SpectralGrid. Unlike that,
/// it may keep m = size / 3, on to which products alias, as DRBX does.
struct SquareBand {
  std::int64_t size = 0;
  double length = 0;
  std::int64_t highest = 0;

  [[nodiscard]] Tensor to_modes(const Tensor& field) const;
  [[nodiscard]] Tensor to_grid(const Tensor& modes) const;
  [[nodiscard]] Tensor wavenumber(int axis) const;
  [[nodiscard]] Tensor k_squared() const;
};

/// The Hasegawa-Wakatani equations on such a band, with the names of the shipped model and viscosity of order 2.
[[nodiscard]] Equations drift_waves_in(const SquareBand& band);

}  // namespace wholestep::plasma
