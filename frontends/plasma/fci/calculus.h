#pragma once

#include <wholestep/derivatives.h>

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

}  // namespace wholestep::plasma::fci
