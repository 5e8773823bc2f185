#pragma once

// Derivatives: exact ones of functions, and differences of fields on the grid.

#include <wholestep/derivatives.h>
#include <wholestep/ops.h>
#include <wholestep/stencil.h>

#include "frontends/plasma/fci/grid.h"

namespace wholestep::plasma::fci {

using VectorField = std::function<Vector(const Vector&)>;

[[nodiscard]] inline Tensor dot(const Vector& u, const Vector& v) { return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]; }

[[nodiscard]] inline Vector cross(const Vector& u, const Vector& v) {
  return {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
}

[[nodiscard]] inline Vector scaled(const Vector& v, const Tensor& factor) {
  return {v[0] * factor, v[1] * factor, v[2] * factor};
}

/// The exact derivative along one axis of a function that acts point by point.
[[nodiscard]] inline Vector partial(const VectorField& function, const Vector& point, int axis) {
  const auto along_axis = [&](const Tensor& coordinate) {
    Vector moved = point;
    moved[axis] = coordinate;
    return function(moved);
  };
  return jvp(along_axis, point[axis], ones(point[axis].shape())).second;
}

// Differences count distance in cells, since the spacings are folded into the coefficients that multiply them.

/// With no condition on the walls.
[[nodiscard]] inline GridAxis free_axis(int axis) {
  const Boundary end{axis == 0 ? Boundary::Kind::free : Boundary::Kind::periodic};
  return {.axis = axis, .low = end, .high = end};
}

[[nodiscard]] inline Tensor cell_difference(const Tensor& f, int axis) {
  return centred_difference(f, free_axis(axis));
}

/// Twice that, for coefficients that hold the half.
[[nodiscard]] inline Tensor cell_span(const Tensor& f, int axis) {
  GridAxis along = free_axis(axis);
  along.spacing = 0.5;
  return centred_difference(f, along);
}

/// The part of the flux through the faces across one axis that is due to slopes along them, from the values on them.
[[nodiscard]] inline Tensor oblique_flux(const Tensor& on_faces, const Vector& weights, int axis) {
  const int b = (axis + 1) % 3;
  const int c = (axis + 2) % 3;
  return weights[b] * cell_difference(on_faces, b) + weights[c] * cell_difference(on_faces, c);
}

}  // namespace wholestep::plasma::fci
