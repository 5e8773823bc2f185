#pragma once

#include <wholestep/wholestep.h>

namespace wholestep::plasma {

/// Cross-field diffusion, df/dt = (1 / J) d/dx (J g11 D df/dx) = G f, along the first axis. Each line is on its own.
struct Diffusion {
  /// In float64 and with the rank of the fields, which they broadcast against. Along x they cover the cells, and also
  /// a ghost beyond each wall unless the walls are closed.
  struct Profiles {
    Tensor dx;
    Tensor jacobian;
    Tensor g11;
    Tensor diffusivity;
  };

  /// J dx, for each cell.
  Tensor volumes;
  /// For each face, the walls included: the flux for a unit difference, where f counts as 0 beyond a wall.
  Tensor conductances;
  /// Whether nothing crosses the walls. Otherwise f is 0 on them.
  bool closed = true;

  [[nodiscard]] static Diffusion from(const Profiles& profiles, std::int64_t cells, bool closed);

  struct State {
    Tensor density;
    Tensor pressure;
  };

  /// The density diffuses, and its flux carries the temperature P / N of each face along.
  [[nodiscard]] State rates(const State& state) const;
  /// The sum of J dx f.
  [[nodiscard]] Tensor content(const Tensor& f) const;
};

}  // namespace wholestep::plasma
