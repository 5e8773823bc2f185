#pragma once

#include <wholestep/wholestep.h>

namespace wholestep::plasma {

/// Vorticity carried by its own E x B flow, between walls in x, the first axis, and periodic in z, the last:
///
///   g11 d²(phi)/dx² + g33 d²(phi)/dz² = B² omega / A,        phi = 0 on the walls
///   d(omega)/dt = -d/dx (omega d(phi)/dz) + d/dz (omega d(phi)/dx)
///
/// The fluxes are upwind, with limited slopes. Its numbers are scalars, and are rounded to the precision of omega.
struct Vorticity {
  Tensor dx = 1.0;
  Tensor dz = 1.0;
  Tensor g11 = 1.0;
  Tensor g33 = 1.0;
  Tensor field_strength = 1.0;  ///< B
  Tensor atomic_mass = 2.0;     ///< A
  /// For omega. Nothing crosses a wall, so this sets only the slope in the cell beside it.
  Helmholtz::Wall wall = Helmholtz::Wall::zero_value;

  /// Means over the cells.
  struct Diagnostics {
    Tensor mean_square;  ///< omega²
    Tensor energy;       ///< -phi omega / 2
    Tensor circulation;  ///< omega
  };

  [[nodiscard]] Tensor potential(const Tensor& omega) const;
  [[nodiscard]] Tensor rate(const Tensor& omega) const;
  [[nodiscard]] Diagnostics diagnostics(const Tensor& omega) const;
};

}  // namespace wholestep::plasma
