#pragma once

#include "frontends/plasma/fci/calculus.h"
#include "frontends/plasma/fci/laplacian.h"
#include "frontends/plasma/fci/parallel.h"
#include "frontends/plasma/fci/tracing.h"

namespace wholestep::plasma::fci {

/// Every choice in which the schemes differ. corrected.cpp and drbx.cpp each make them all.
class Rules {
 public:
  virtual ~Rules() = default;

  // Geometry

  /// The x by which the shifted torus shears its poloidal angle.
  [[nodiscard]] virtual Tensor radius_in_shear(const Tensor& x) const = 0;
  /// The derivative along one axis, at the centres, of a quantity of the geometry.
  [[nodiscard]] virtual Vector derivative(const Geometry& geometry, const VectorField& field, int axis) const = 0;

  // Field lines

  /// Takes lines through `substeps` steps of dz, and stops those that meet a wall.
  [[nodiscard]] virtual Trace trace(const Geometry& geometry, const Trace& start, const Tensor& dz,
                                    int substeps) const = 0;
  [[nodiscard]] virtual BothWays<Tensor> wall_masks(const Geometry& geometry, int max_turns) const = 0;

  // Laplacians

  /// The share of J laplacian(f) that is due to the faces across one axis.
  [[nodiscard]] virtual Tensor net_flux(const Tensor& f, const Vector& weights, const GridAxis& across) const = 0;
  /// The wall condition of a transported field.
  [[nodiscard]] virtual Boundary closed_wall() const = 0;
  [[nodiscard]] virtual MultigridOptions plane_solver(const Grid& grid) const = 0;

  // Drifts

  /// The factor of (2 / B) C phi, the divergence of the E x B drift, where the bracket has 1 / rho.
  [[nodiscard]] virtual Tensor compression_factor(const Tensor& rho) const = 0;

  // Parallel transport

  /// Whether centred differences stop at a limiter.
  [[nodiscard]] virtual bool limiter_is_solid() const = 0;
  /// grad_par(n) / n, for a positive n.
  [[nodiscard]] virtual Tensor relative_gradient(const ParallelDerivatives& along, const Tensor& n) const = 0;
  /// div(n v b), for the density's equation and for the vorticity's.
  [[nodiscard]] virtual Tensor particle_outflow(const ParallelDerivatives& along, const Tensor& n,
                                                const Tensor& v) const = 0;
  [[nodiscard]] virtual Tensor charge_outflow(const ParallelDerivatives& along, const Tensor& n,
                                              const Tensor& v) const = 0;

  // The sheath

  [[nodiscard]] virtual Tensor sheath_speed(const Tensor& electron_temperature) const = 0;
  /// The rate at which each cell empties if its plasma flows on to the targets at unit speed along the field.
  [[nodiscard]] virtual Tensor exposure(const Geometry& geometry, const Targets& targets, Parallel method) const = 0;
  [[nodiscard]] virtual Tensor after_sheath(const Tensor& n, const Tensor& rate, const Tensor& dt) const = 0;
  [[nodiscard]] virtual Tensor content(const Grid& grid, const Tensor& jacobian, const Tensor& n) const = 0;
  [[nodiscard]] virtual Tensor target_flux(const Grid& grid, const Tensor& jacobian, const Tensor& n,
                                           const Tensor& rate) const = 0;
};

/// 0, 1 or 2 in each cell.
[[nodiscard]] inline Tensor count_ends(const BothWays<Tensor>& masks) {
  return astype(masks[0], DType::float64) + astype(masks[1], DType::float64);
}

[[nodiscard]] const Rules& corrected_rules();
[[nodiscard]] const Rules& drbx_rules();

[[nodiscard]] inline const Rules& rules_of(Scheme scheme) {
  return scheme == Scheme::drbx ? drbx_rules() : corrected_rules();
}

}  // namespace wholestep::plasma::fci
