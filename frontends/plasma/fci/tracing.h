#pragma once

#include "frontends/plasma/fci/geometry.h"

// What the ways of following field lines have in common.

namespace wholestep::plasma::fci {

/// The heads of some lines. All tensors have one shape.
struct Line {
  Vector point;
  /// It has the sign of the way travelled in z.
  Tensor length;
};

/// Lines, of which some may have met a wall.
struct Trace {
  Line line;
  Tensor stopped;
};

/// Lines that start at these points, broadcast to one shape with `dz`.
[[nodiscard]] Trace start_lines(const Vector& point, const Tensor& dz);
/// One RK4 step along the exact field, heedless of walls.
[[nodiscard]] Line follow(const Geometry& geometry, const Line& line, const Tensor& dz);
/// The same for as long as lines stay between the walls. The others stop where they were last inside.
[[nodiscard]] Trace follow_inside(const Geometry& geometry, const Trace& start, const Tensor& dz, int steps);

[[nodiscard]] Line choose(const Tensor& condition, const Line& if_true, const Line& if_false);
[[nodiscard]] Tensor beyond_walls(const Grid& grid, const Tensor& x);
/// The x of the wall that is closer.
[[nodiscard]] Tensor nearer_wall(const Grid& grid, const Tensor& x);
[[nodiscard]] bool has_radial_field(const Geometry& geometry);

}  // namespace wholestep::plasma::fci
