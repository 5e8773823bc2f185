#pragma once

#include "frontends/plasma/fci/family.h"
#include "frontends/plasma/fci/operators.h"
#include "frontends/plasma/fci/parallel.h"

namespace wholestep::plasma::fci {

/// Density and parallel velocity, with adiabatic electrons, phi = ln(n / n_b), and the curvature operator C:
///
///   dn/dt = -[phi, n] / (rho B) + (2 / (rho B)) (C n - n C phi) - n grad_par(v)
///   dv/dt = -[phi, v] / (rho B)
///
/// There are no wall conditions and no waves, so this is a test of speed more than a model.
struct TwoField {
  struct State {
    Tensor density;
    Tensor velocity;
  };

  struct Parameters {
    Tensor rho = 1.0;
    /// n_b. It broadcasts against a field.
    Tensor background = 1.0;
  };

  /// All that a step knows of the geometry.
  struct Coefficients {
    Bracket drift;                    ///< [f, h] / B
    DirectionalDerivative curvature;  ///< (2 / B) C
    ParallelDerivatives parallel;
  };

  struct Diagnostics {
    Tensor loss;      ///< mean((n - n_b)^2) + mean(v^2)
    Tensor content;   ///< As in FourField.
    Tensor checksum;  ///< Σ |n| + Σ |v|
  };

  Grid grid;
  Scheme scheme = Scheme::corrected;
  Parallel parallel = Parallel::centred;

  /// These equations in geometries on this model's grid, with the names that decks use.
  [[nodiscard]] System system(const GeometryFamily& family) const;

  /// For a geometry on this model's grid. Compile it, and pass the result to every step; or to differentiate by shape,
  /// record it ahead of the loop.
  [[nodiscard]] Coefficients fold(const Geometry& geometry) const;

  [[nodiscard]] State rates(const State& state, const Coefficients& coefficients, const Parameters& parameters) const;
  /// One step of classical RK4.
  [[nodiscard]] State step(const State& state, const Coefficients& coefficients, const Parameters& parameters,
                           const Tensor& dt) const;
  [[nodiscard]] Diagnostics diagnostics(const State& state, const Coefficients& coefficients,
                                        const Parameters& parameters) const;
  /// An estimate of the largest stable step about this state. It is infinite if nothing moves.
  [[nodiscard]] Tensor stable_step(const State& state, const Coefficients& coefficients,
                                   const Parameters& parameters) const;
};

}  // namespace wholestep::plasma::fci
