#pragma once

#include "frontends/plasma/fci/family.h"
#include "frontends/plasma/fci/laplacian.h"
#include "frontends/plasma/fci/operators.h"
#include "frontends/plasma/fci/parallel.h"

namespace wholestep::plasma::fci {

/// Drift-reduced turbulence with isothermal electrons. With lap_perp(phi) = w, phi = 0 on both walls, the curvature
/// operator C, and T(f) = -[phi, f] / (rho B) + D_f lap_perp(f):
///
///   dn/dt   = T(n)   + (2 / B) (T_e C n - n C phi / rho) - div(n v_e b)
///   dw/dt   = T(w)   + (2 B T_e / n) C n + (B^2 / n) div(n (v_i - v_e) b)
///   dv_i/dt = T(v_i) - (T_e / n) grad_par(n)
///   dv_e/dt = T(v_e) + mu (grad_par(phi) - (T_e / n) grad_par(n))
///
/// If there are targets, each step ends with the loss of density to their sheaths.
struct FourField {
  struct Fields {
    Tensor density;
    Tensor vorticity;
    Tensor ion_velocity;
    Tensor electron_velocity;
  };

  /// The fields, and what the four solves of the last step left. That is all float64, and has no derivative.
  struct State {
    Fields fields;
    /// Of the last stage, which is close to that of `fields`. The next solve starts from it.
    Tensor potential;
    /// Their sum.
    Tensor iterations = 0.0;
    /// Their largest.
    Tensor residual = 0.0;
  };

  struct Parameters {
    Tensor rho = 1.0;
    Tensor electron_temperature = 1.0;
    Tensor mass_ratio = 1836.0;  ///< mu = m_i / m_e
    /// A scalar for each field.
    Fields diffusivity = {0.01, 0.01, 0.01, 0.01};
  };

  /// All that a step knows of the geometry.
  struct Coefficients {
    Bracket drift;                    ///< [f, h] / B
    DirectionalDerivative curvature;  ///< (2 / B) C
    ParallelDerivatives parallel;
    Laplacian laplacian;
    Tensor strength_squared;
    /// The share of its density that each cell would lose to the targets in unit time, at unit speed.
    Tensor exposure;
  };

  struct Diagnostics {
    Tensor loss;         ///< mean((n - 1)^2) + mean(w^2)
    Tensor content;      ///< The integral of n over the volume.
    Tensor target_flux;  ///< The content that the sheaths took in the last step, over its length.
    Tensor iterations;
    Tensor residual;
  };

  Grid grid;
  Scheme scheme = Scheme::corrected;
  Parallel parallel = Parallel::centred;
  Targets targets;
  /// For the potential. Set its preconditioner to `preconditioner(coefficients)`; the guess is the model's own.
  SolveOptions solve;

  /// These equations in geometries on this model's grid, with the names that decks use.
  [[nodiscard]] System system(const GeometryFamily& family) const;

  /// For a geometry on this model's grid. Compile it, and pass the result to every step; or to differentiate by shape,
  /// record it ahead of the loop.
  [[nodiscard]] Coefficients fold(const Geometry& geometry) const;
  /// Call this outside compiled code. See plane_preconditioner.
  [[nodiscard]] Preconditioner preconditioner(const Coefficients& coefficients, const Sharding& sharding = {}) const;

  /// A state whose first solve starts from zero.
  [[nodiscard]] static State start(const Fields& fields);
  [[nodiscard]] Solution potential(const Tensor& vorticity, const Tensor& guess,
                                   const Coefficients& coefficients) const;
  [[nodiscard]] Fields rates(const Fields& fields, const Tensor& potential, const Coefficients& coefficients,
                             const Parameters& parameters) const;
  /// One step of classical RK4, and then the sheath.
  [[nodiscard]] State step(const State& state, const Coefficients& coefficients, const Parameters& parameters,
                           const Tensor& dt) const;
  [[nodiscard]] Diagnostics diagnostics(const State& state, const Coefficients& coefficients,
                                        const Parameters& parameters) const;
  /// An estimate of the largest stable step about this state.
  [[nodiscard]] Tensor stable_step(const State& state, const Coefficients& coefficients,
                                   const Parameters& parameters) const;
  /// Those of `system`, in one geometry.
  [[nodiscard]] Equations equations(const Coefficients& coefficients) const;

 private:
  [[nodiscard]] Tensor after_sheath(const Tensor& density, const Coefficients& coefficients,
                                    const Parameters& parameters, const Tensor& dt) const;
  [[nodiscard]] Tensor time_scale(const Fields& fields, const Tensor& phi, const Coefficients& coefficients,
                                  const Parameters& parameters) const;
  [[nodiscard]] Tensor sheath_rate(const Coefficients& coefficients, const Parameters& parameters) const;
};

}  // namespace wholestep::plasma::fci
