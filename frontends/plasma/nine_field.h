#pragma once

#include <wholestep/solve.h>

#include <optional>

#include "frontends/plasma/fci/scheme.h"
#include "frontends/plasma/nine_field_grid.h"

namespace wholestep::plasma {

/// Ions, electrons and neutrals that exchange particles, momentum and heat, with recycling at a sheath and advection
/// by E x B. It has no curvature, parallel flow or current, so it exercises closures and is no model of turbulence.
/// docs/internals/fci-methods.md has the equations.
struct NineField {
  /// Densities, pressures and parallel momenta of ions, electrons and neutrals, and the vorticity.
  struct State {
    Tensor n_i;
    Tensor n_e;
    Tensor n_n;
    Tensor p_i;
    Tensor p_e;
    Tensor p_n;
    Tensor m_i;
    Tensor m_n;
    Tensor w;
  };

  struct Rates {
    State rates;
    Solution potential;
  };

  NineFieldGrid grid;
  /// Each plane has a null constant of its own. DRBX removes only their mean, which multiplies the rest by 1e9.
  fci::Scheme scheme = fci::Scheme::corrected;
  /// Whether the potential's equation takes the mean of N_i / B^2 in place of the field.
  bool boussinesq = true;

  // The potential is found by conjugate gradients. A solve that misses its tolerance is a SolveError.
  std::optional<Tensor> tolerance;
  int max_iterations = 2000;
  /// Accepts whatever `max_iterations` iterations give. DRBX takes 40.
  bool fixed_iterations = false;
  bool jacobi = false;

  [[nodiscard]] Solution potential(const State& state) const;
  /// `advection` is the strength of the E x B terms.
  [[nodiscard]] Rates rates(const State& state, const Tensor& advection = 0.0) const;
};

}  // namespace wholestep::plasma
