#include "frontends/plasma/fci/tracing.h"

#include <wholestep/integrate.h>

namespace wholestep::plasma::fci {

Trace start_lines(const Vector& point, const Tensor& dz) {
  const Shape shape = (point[0] + point[1] + point[2] + dz).shape();
  const auto spread = [&](const Tensor& coordinate) { return broadcast_to(coordinate, shape); };
  return {{tree_map(spread, point), zeros(shape)}, zeros(shape, DType::boolean)};
}

Line follow(const Geometry& geometry, const Line& line, const Tensor& dz) {
  const auto rates = [&](const Line& at) {
    const FluxDensity field = geometry.field(at.point);
    return Line{{field.x.value_or(0.0) / field.z, field.y / field.z, 1.0},
                1 / abs(metric_at(geometry, at.point).unit_upper[2])};
  };
  return rk4(rates, line, dz);
}

Trace follow_inside(const Geometry& geometry, const Trace& start, const Tensor& dz, int steps) {
  return scan(steps, start, [&](const Trace& now) {
    const Line next = follow(geometry, now.line, dz);
    const Tensor stopped = now.stopped | beyond_walls(geometry.grid, next.point[0]);
    return Trace{choose(stopped, now.line, next), stopped};
  });
}

Line choose(const Tensor& condition, const Line& if_true, const Line& if_false) {
  return tree_map([&](const Tensor& a, const Tensor& b) { return where(condition, a, b); }, if_true, if_false);
}

Tensor beyond_walls(const Grid& grid, const Tensor& x) { return (x < grid.inner_wall()) | (x > grid.outer_wall()); }

Tensor nearer_wall(const Grid& grid, const Tensor& x) {
  return where(x < grid.inner_wall() + grid.length(0) / 2, Tensor(grid.inner_wall()), Tensor(grid.outer_wall()));
}

bool has_radial_field(const Geometry& geometry) {
  const auto& [x, y, z] = geometry.grid.origin;
  return geometry.field({x, y, z}).x.has_value();
}

}  // namespace wholestep::plasma::fci
