#pragma once

#include <vector>

#include "frontends/plasma/fci/field_lines.h"

namespace wholestep::plasma::fci {

/// div(k b b . grad(f)), as a tree of coefficients. Nothing passes a wall or a limiter.
///
/// The flux is taken at the corners of the cells, as in the symmetric scheme of Günter et al., J. Comput. Phys. 209
/// (2005) 354. That damps the difference of neighbouring planes, and yet hardly what is constant along a line.
struct ParallelDiffusion {
  /// For z, y, and x if the field has that component: b^a / h_a at the corners, over the number of differences that
  /// meet there along each axis.
  std::vector<Tensor> direction;
  /// J at the corners, but zero on a limiter.
  Tensor weight;
  Tensor inverse_jacobian;

  /// A corner has the harmonic mean of k, so a cell whose k falls to zero loses nothing more.
  [[nodiscard]] Tensor operator()(const Tensor& k, const Tensor& f) const;
};

[[nodiscard]] ParallelDiffusion parallel_diffusion(const Geometry& geometry, const Targets& targets);

}  // namespace wholestep::plasma::fci
