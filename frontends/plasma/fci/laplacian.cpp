#include "frontends/plasma/fci/laplacian.h"

#include "frontends/plasma/fci/calculus.h"
#include "frontends/plasma/fci/rules.h"

namespace wholestep::plasma::fci {
namespace {

Laplacian laplacian_of(const Geometry& geometry, Vector (Metric::*projector)(int) const) {
  const auto& spacing = geometry.grid.spacing;
  Laplacian result{.inverse_jacobian = 1 / metric_at(geometry, geometry.centres()).jacobian,
                   .radial_spacing = spacing[0]};
  for (int a = 0; a < 3; ++a) {
    const Metric metric = metric_at(geometry, geometry.faces(a));
    const Vector row = (metric.*projector)(a);
    for (int b = 0; b < 3; ++b) result.weights[a][b] = metric.jacobian * row[b] / (spacing[a] * spacing[b]);
  }
  return result;
}

/// The same condition, with distance counted in cells.
Boundary per_cell(const Boundary& wall, const Tensor& spacing) {
  if (wall.kind == Boundary::Kind::neumann) return {wall.kind, wall.value * spacing};
  if (wall.kind == Boundary::Kind::flux) return {wall.kind, wall.value / spacing};
  return wall;
}

/// The Laplacian with no data on the walls, which is linear.
LinearMap homogeneous(const Laplacian& laplacian, const Walls& walls, Scheme scheme) {
  return [=](const Tensor& f) { return laplacian(f, {{walls.inner.kind}, {walls.outer.kind}}, scheme); };
}

}  // namespace

Tensor Laplacian::operator()(const Tensor& f, const Walls& walls, Scheme scheme) const {
  const Label label("Laplacian");
  if (walls.inner.kind == Boundary::Kind::periodic || walls.outer.kind == Boundary::Kind::periodic) {
    throw InputError("a Laplacian's walls are dirichlet, neumann, flux or free, and cannot be periodic");
  }
  const Rules& rules = rules_of(scheme);
  const GridAxis radial{.low = per_cell(walls.inner, radial_spacing), .high = per_cell(walls.outer, radial_spacing)};
  return inverse_jacobian * (rules.net_flux(f, weights[0], radial) + rules.net_flux(f, weights[1], free_axis(1)) +
                             rules.net_flux(f, weights[2], free_axis(2)));
}

Laplacian perpendicular_laplacian(const Geometry& geometry) { return laplacian_of(geometry, &Metric::perpendicular); }

Laplacian parallel_laplacian(const Geometry& geometry) { return laplacian_of(geometry, &Metric::parallel); }

Solution invert(const Laplacian& laplacian, const Tensor& source, const Walls& walls, Scheme scheme,
                SolveOptions options) {
  if (walls.inner.kind != Boundary::Kind::dirichlet && walls.outer.kind != Boundary::Kind::dirichlet) {
    const Tensor jacobian = broadcast_to(1 / laplacian.inverse_jacobian, source.shape());
    // Within each plane first, since ranks hold whole planes.
    options.project = [share = jacobian / sum(jacobian)](const Tensor& f) { return f - sum(sum(share * f, 1, true)); };
  }
  const Tensor due_to_walls = laplacian(zeros_like(source), walls, scheme);
  return linear_solve(homogeneous(laplacian, walls, scheme), source - due_to_walls, options);
}

Preconditioner plane_preconditioner(const Laplacian& laplacian, const Grid& grid, const Walls& walls, Scheme scheme,
                                    const Sharding& sharding) {
  MultigridOptions options = rules_of(scheme).plane_solver(grid);
  options.sharding = sharding;
  return multigrid(homogeneous(laplacian, walls, scheme), grid.shape(), options);
}

}  // namespace wholestep::plasma::fci
