#pragma once

#include "frontends/plasma/fci/field_lines.h"

// Operators that DRBX defines but that no model uses.

namespace wholestep::plasma::fci::drbx {

/// Trilinear between the centres, and extended linearly towards the walls.
[[nodiscard]] Tensor interpolate(const Grid& grid, const Tensor& f, const Vector& point);

/// The slope of the parabola through f and its trilinear values at the ends of the maps, whether or not on a wall.
[[nodiscard]] Tensor traced_gradient(const Grid& grid, const BothWays<FieldLineMap>& maps, const Tensor& f);

}  // namespace wholestep::plasma::fci::drbx
