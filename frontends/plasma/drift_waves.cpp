#include "frontends/plasma/drift_waves.h"

#include <numbers>

namespace wholestep::plasma {
namespace {

struct DriftWaves {
  SquareBand band;
  Tensor kx = band.wavenumber(0);
  Tensor ky = band.wavenumber(1);
  Tensor k_squared = band.k_squared();
  Tensor inverse_laplacian = where(k_squared == 0, 0, -1 / k_squared);

  [[nodiscard]] static Tensor times_i(const Tensor& k, const Tensor& f) { return complex(-k * imag(f), k * real(f)); }
  [[nodiscard]] Tensor ddx(const Tensor& f) const { return band.to_grid(times_i(kx, f)); }
  [[nodiscard]] Tensor ddy(const Tensor& f) const { return band.to_grid(times_i(ky, f)); }

  [[nodiscard]] NamedTensors rates(const NamedTensors& at) const {
    const Tensor phi = inverse_laplacian * at["vorticity"];
    const Tensor coupling = at["alpha"] * (phi - at["density"]);
    const Tensor damping = at["nu"] * square(k_squared) + at["mu"];
    const auto rate = [&](const Tensor& f) {
      return coupling - band.to_modes(ddx(phi) * ddy(f) - ddy(phi) * ddx(f)) - damping * f;
    };
    return {{"vorticity", rate(at["vorticity"])}, {"density", rate(at["density"]) - at["kappa"] * times_i(ky, phi)}};
  }

  [[nodiscard]] NamedTensors diagnostics(const NamedTensors& at) const {
    const Tensor phi = inverse_laplacian * at["vorticity"];
    const Tensor n = band.to_grid(at["density"]);
    const Tensor vorticity = band.to_grid(at["vorticity"]);
    return {{"flux", -mean(n * ddy(phi))},
            {"resistive_loss", at["alpha"] * mean(square(n - band.to_grid(phi)))},
            {"energy", mean(square(n) + square(ddx(phi)) + square(ddy(phi))) / 2},
            {"enstrophy", mean(square(n - vorticity)) / 2},
            {"mean_square", mean(square(vorticity) + square(n))}};
  }
};

}  // namespace

Tensor SquareBand::to_modes(const Tensor& field) const {
  const Tensor all = fft(slice(rfft(field, 1), 1, 0, highest + 1), 0);
  return concatenate({slice(all, 0, 0, highest + 1), slice(all, 0, size - highest, size)});
}

Tensor SquareBand::to_grid(const Tensor& modes) const {
  const Tensor gap = zeros({size - 2 * highest - 1, highest + 1}, modes.dtype());
  const Tensor all = concatenate({slice(modes, 0, 0, highest + 1), gap, slice(modes, 0, highest + 1, 2 * highest + 1)});
  return irfft(ifft(all, 0), size, 1);
}

Tensor SquareBand::wavenumber(int axis) const {
  const Tensor index = arange(axis == 0 ? 2 * highest + 1 : highest + 1, DType::float64);
  const Tensor k = where(index > highest, index - (2 * highest + 1), index) * (2 * std::numbers::pi / length);
  return expand_dims(k, 1 - axis);
}

Tensor SquareBand::k_squared() const { return square(wavenumber(0)) + square(wavenumber(1)); }

Equations drift_waves_in(const SquareBand& band) {
  const DriftWaves waves{band};
  return {.from_grid = std::bind_front(&SquareBand::to_modes, band),
          .to_grid = std::bind_front(&SquareBand::to_grid, band),
          .rates = std::bind_front(&DriftWaves::rates, waves),
          .diagnostics = std::bind_front(&DriftWaves::diagnostics, waves)};
}

}  // namespace wholestep::plasma
