#include "frontends/plasma/fci/configurations.h"

#include "frontends/plasma/fci/rules.h"

namespace wholestep::plasma::fci {
namespace {

Vector from_cylindrical(const Tensor& radius, const Tensor& angle, const Tensor& height) {
  return {radius * cos(angle), radius * sin(angle), height};
}

auto uniform_transform(const Tensor& iota, const Tensor& scale) {
  return [=](const Vector&) { return FluxDensity{.y = iota * scale, .z = scale}; };
}

}  // namespace

Geometry slab(const Grid::Cells& cells, const Slab& shape) {
  return {.grid = Grid::of_cells(cells, 0, shape.length_x, shape.length_y, shape.length_z),
          .embedding = [](const Vector& point) { return point; },
          .field = uniform_transform(0.0, 1.0),
          .axisymmetric = true,
          .toroidal = false};
}

Geometry shifted_torus(const Grid::Cells& cells, const ShiftedTorus& shape, Scheme scheme) {
  const auto embedding = [=](const Vector& point) {
    const auto& [x, y, z] = point;
    const Tensor angle = y + shape.shear * (rules_of(scheme).radius_in_shear(x) - (shape.x_min + shape.x_max) / 2);
    return from_cylindrical(shape.major_radius + x * (shape.shift + cos(angle)), z, x * sin(angle));
  };
  return {.grid = Grid::of_nodes(cells, shape.x_min, shape.x_max),
          .embedding = embedding,
          .field = uniform_transform(shape.iota, shape.field_scale),
          .axisymmetric = true};
}

Geometry rotating_ellipse(const Grid::Cells& cells, const RotatingEllipse& shape) {
  const auto embedding = [=](const Vector& point) {
    const auto& [x, y, z] = point;
    const Tensor along = x * ((1 + shape.elongation) * cos(y));
    const Tensor across = x * ((1 - shape.elongation) * sin(y));
    const Tensor tilt = shape.field_periods * z;
    return from_cylindrical(shape.major_radius + along * cos(tilt) - across * sin(tilt), z,
                            along * sin(tilt) + across * cos(tilt));
  };
  return {.grid = Grid::of_cells(cells, shape.x_min, shape.x_max),
          .embedding = embedding,
          .field = uniform_transform(shape.iota, shape.field_scale)};
}

Geometry island_field(const Grid::Cells& cells, const IslandField& shape) {
  Geometry geometry = rotating_ellipse(cells, shape.ellipse);
  geometry.field = [=](const Vector& point) {
    const auto& [x, y, z] = point;
    const RotatingEllipse& ellipse = shape.ellipse;
    const Tensor outwards = (x - ellipse.x_min) / (ellipse.x_max - ellipse.x_min);
    const Tensor iota = shape.iota_inner + (shape.iota_outer - shape.iota_inner) * outwards;
    FluxDensity field{.y = ellipse.field_scale * iota, .z = ellipse.field_scale};
    for (const auto& [m, n, amplitude] : shape.resonances) {
      field.x = field.x.value_or(0.0) + ellipse.field_scale * amplitude * sin(m * y - n * z);
    }
    return field;
  };
  return geometry;
}

}  // namespace wholestep::plasma::fci
