#pragma once

#include <wholestep/wholestep.h>

namespace wholestep::plasma {

/// Where the field line from each cell meets the next toroidal plane, or the one before.
struct PlaneMap {
  /// Fractional indices on that plane.
  Tensor r;
  Tensor p;
  /// 1 where the line ends on a wall first, and otherwise 0.
  Tensor mask;
};

/// The grid and operators of the nine-field model. Arrays are [r, t, p]: radial, toroidal and poloidal, of which the
/// last two are periodic. The geometry is given as arrays, so it may come from any equilibrium code.
struct NineFieldGrid {
  Tensor h_r;
  Tensor h_t;
  Tensor h_p;
  Tensor jacobian;
  Tensor field_strength;
  /// Of the inverse metric.
  Tensor g_rr;
  Tensor g_pp;
  PlaneMap forward;
  PlaneMap backward;

  /// Along the field, by the toroidal angle. A field is taken as zero beyond the outer rows.
  [[nodiscard]] Tensor parallel_gradient(const Tensor& f) const;
  [[nodiscard]] Tensor parallel_second_derivative(const Tensor& f) const;
  /// (1/J) d(J kappa df), along the field. Nothing flows through a masked end.
  [[nodiscard]] Tensor parallel_diffusion(const Tensor& f, const Tensor& kappa) const;
  /// The same within each plane, between closed walls. It is symmetric in the inner product sum(J f h).
  [[nodiscard]] Tensor perpendicular_diffusion(const Tensor& f, const Tensor& kappa) const;
  /// Minus the diagonal of that matrix.
  [[nodiscard]] Tensor perpendicular_diagonal(const Tensor& kappa) const;
  /// {phi, f} = (d(phi)/dp df/dr - d(phi)/dr df/dp) / B
  [[nodiscard]] Tensor bracket(const Tensor& phi, const Tensor& f) const;
};

}  // namespace wholestep::plasma
