#pragma once

#include <wholestep/ops.h>
#include <wholestep/stencil.h>

#include "frontends/plasma/fci/grid.h"

// Differences count distance in cells, since the spacings are folded into the coefficients that multiply them.

namespace wholestep::plasma::fci {

/// With no condition on the walls.
[[nodiscard]] inline GridAxis free_axis(int axis) {
  const Boundary end{axis == 0 ? Boundary::Kind::free : Boundary::Kind::periodic};
  return {.axis = axis, .low = end, .high = end};
}

[[nodiscard]] inline Tensor cell_difference(const Tensor& f, int axis) {
  return centred_difference(f, free_axis(axis));
}

/// The part of the flux through the faces across one axis that is due to slopes along them, from the values on them.
[[nodiscard]] inline Tensor oblique_flux(const Tensor& on_faces, const Vector& weights, int axis) {
  const int b = (axis + 1) % 3;
  const int c = (axis + 2) % 3;
  return weights[b] * cell_difference(on_faces, b) + weights[c] * cell_difference(on_faces, c);
}

}  // namespace wholestep::plasma::fci
