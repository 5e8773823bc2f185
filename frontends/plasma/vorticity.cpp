#include "frontends/plasma/vorticity.h"

#include "frontends/plasma/limiter.h"

namespace wholestep::plasma {
namespace {

Tensor rows(const Tensor& f, std::int64_t first, std::int64_t count) { return slice(f, 0, first, first + count); }

Tensor upwind(const Tensor& velocity, const Tensor& behind, const Tensor& ahead) {
  return velocity * where(velocity > 0, behind, ahead);
}

}  // namespace

Tensor Vorticity::potential(const Tensor& omega) const {
  const Tensor inertia = atomic_mass / square(field_strength);
  return solve_helmholtz({.dx = dx, .dz = dz, .xx = inertia * g11, .zz = inertia * g33}, omega);
}

// Each velocity is the difference of the stream function at the two ends of its face, so the flow has no divergence.
Tensor Vorticity::rate(const Tensor& omega) const {
  const std::int64_t cells = omega.shape()[0];
  const Tensor phi = potential(omega);

  const Label label("advection");
  const Tensor on_faces = rows(phi, 0, cells - 1) + rows(phi, 1, cells - 1);
  const Tensor stream = astype(0.25 / (dx * dz), omega.dtype()) * (on_faces + roll(on_faces, -1, -1));

  const double reflection = wall == Helmholtz::Wall::zero_value ? -1 : 1;
  const Tensor wide = concatenate({reflection * rows(omega, 0, 1), omega, reflection * rows(omega, cells - 1, 1)});
  const Edges in_x = limited_edges(rows(wide, 0, cells), omega, rows(wide, 2, cells));
  const Tensor x_flux =
      pad(upwind(stream - roll(stream, 1, -1), rows(in_x.high, 0, cells - 1), rows(in_x.low, 1, cells - 1)), 0, 1, 1);

  const Edges in_z = periodic_edges(omega);
  const Tensor z_flux = upwind(pad(stream, 0, 1, 0) - pad(stream, 0, 0, 1), in_z.high, roll(in_z.low, -1, -1));

  return (rows(x_flux, 0, cells) - rows(x_flux, 1, cells)) + (roll(z_flux, 1, -1) - z_flux);
}

Vorticity::Diagnostics Vorticity::diagnostics(const Tensor& omega) const {
  return {mean(square(omega)), -0.5 * mean(potential(omega) * omega), mean(omega)};
}

}  // namespace wholestep::plasma
