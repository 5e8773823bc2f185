#pragma once

#include <wholestep/solve.h>
#include <wholestep/stencil.h>

#include <array>

#include "frontends/plasma/fci/geometry.h"
#include "frontends/plasma/fci/scheme.h"

namespace wholestep::plasma::fci {

/// Conditions on the two walls, by default f = 0. Their values broadcast against [1, ny, nz]. A Neumann value is the
/// outward df/dx, and a flux is W^xb df/dx^b.
struct Walls {
  Boundary inner{Boundary::Kind::dirichlet};
  Boundary outer{Boundary::Kind::dirichlet};
};

/// (1 / J) d/dx^a (W^ab df/dx^b) as a difference of fluxes through faces, and as a tree of coefficients.
struct Laplacian {
  /// weights[a][b] is W^ab / (h_a h_b) on the faces across axis a.
  std::array<Vector, 3> weights;
  Tensor inverse_jacobian;
  Tensor radial_spacing;

  [[nodiscard]] Tensor operator()(const Tensor& f, const Walls& walls = {}, Scheme scheme = Scheme::corrected) const;
};

/// W = J (g - b b).
[[nodiscard]] Laplacian perpendicular_laplacian(const Geometry& geometry);
/// W = J b b.
[[nodiscard]] Laplacian parallel_laplacian(const Geometry& geometry);

/// Solves laplacian(x, walls, scheme) = source. If no wall is Dirichlet, constants are a null space: the J-weighted
/// mean of the source is then ignored, and that of x is zero. That is one constant, so a slab, whose planes are not
/// coupled at all, then needs a source with the same mean on each.
[[nodiscard]] Solution invert(const Laplacian& laplacian, const Tensor& source, const Walls& walls = {},
                              Scheme scheme = Scheme::corrected, SolveOptions options = {});

/// For `invert` of a perpendicular Laplacian, whose planes are coupled weakly: it treats each on its own. This reads
/// the coefficients, so call it outside compiled code. It goes on serving when a shape parameter changes a little.
/// For programs that are cut along z, each rank makes only its own planes.
[[nodiscard]] Preconditioner plane_preconditioner(const Laplacian& laplacian, const Grid& grid, const Walls& walls = {},
                                                  Scheme scheme = Scheme::corrected, const Sharding& sharding = {});

}  // namespace wholestep::plasma::fci
