#pragma once

#include <wholestep/wholestep.h>

namespace wholestep::plasma {

/// An adiabatic fluid along a closed field line, which is the last axis. With v = M / (A N):
///
///   dN/dt = -d/ds (N v)
///   dP/dt = -(5/3) d/ds (P v) + (2/3) v dP/ds
///   dM/dt = -A d/ds (N v²) - dP/ds
///
/// The fluxes are Rusanov's, with limited slopes. Its numbers are scalars, and are rounded to the state's precision.
struct Fluid {
  struct State {
    Tensor density;   ///< N
    Tensor pressure;  ///< P
    Tensor momentum;  ///< M
  };

  Tensor spacing = 1.0;
  Tensor atomic_mass = 1.0;  ///< A
  /// Whether the fluxes damp at the speed of the fastest wave, rather than the larger of |v| and sqrt(P / (A N)).
  bool damps_at_fastest_wave = false;

  [[nodiscard]] State rates(const State& state) const;
  /// The least time that a wave takes to cross a cell.
  [[nodiscard]] Tensor crossing_time(const State& state) const;
};

}  // namespace wholestep::plasma
