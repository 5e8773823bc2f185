#include "frontends/plasma/fci/geometry.h"

#include <fmt/core.h>

#include <cmath>

#include "frontends/plasma/fci/calculus.h"

namespace wholestep::plasma::fci {
namespace {

Vector on_distinct_planes(const Geometry& geometry, Vector point) {
  if (geometry.axisymmetric) point[2] = slice(point[2], 2, 0, 1);
  return point;
}

std::array<Vector, 3> tangent_basis(const Geometry& geometry, const Vector& point) {
  return {partial(geometry.embedding, point, 0), partial(geometry.embedding, point, 1),
          partial(geometry.embedding, point, 2)};
}

Tensor signed_jacobian(const std::array<Vector, 3>& basis) { return dot(basis[0], cross(basis[1], basis[2])); }

/// Every centre, face and corner. If the planes are said to be alike, two of them stand for all.
Vector sample_points(const Geometry& geometry) {
  const Grid& grid = geometry.grid;
  Vector point;
  for (int axis = 0; axis < 3; ++axis) point[axis] = concatenate({grid.faces(axis)[axis], grid.centres()[axis]}, axis);
  // No whole number of field periods repeats after this share of a circuit.
  const double irrational_share = std::numbers::phi - 1;
  if (geometry.axisymmetric) point[2] = reshape(arange(2) * (irrational_share * grid.length(2)), {1, 1, 2});
  return point;
}

struct Extremes {
  Tensor least;
  Tensor greatest;
};

/// What `validate` judges.
struct Survey {
  Extremes jacobian;
  Extremes toroidal_field;
  /// The largest relative change of a metric or field component between the planes of an axisymmetric geometry.
  Tensor asymmetry;
};

Tensor change_between_planes(const Metric& metric) {
  const auto change = [](const Vector& v) {
    const Vector spread = tree_map([](const Tensor& entry) { return max(entry, 2, true) - min(entry, 2, true); }, v);
    return dot(spread, spread) / dot(v, v);
  };
  return sqrt(max(change(metric.lower[0]) + change(metric.lower[1]) + change(metric.lower[2]) +
                  change(scaled(metric.unit_upper, metric.strength))));
}

Survey survey(const Geometry& geometry) {
  const Label label("checks of the geometry");
  const Vector point = sample_points(geometry);
  const Tensor jacobian = signed_jacobian(tangent_basis(geometry, point));
  const Tensor toroidal_field = geometry.field(point).z;
  return {{min(jacobian), max(jacobian)},
          {min(toroidal_field), max(toroidal_field)},
          geometry.axisymmetric ? change_between_planes(metric_at(geometry, point)) : Tensor(0.0)};
}

void expect_one_sign(const Extremes& range, std::string_view name, std::string_view remedy) {
  const double least = range.least.item();
  const double greatest = range.greatest.item();
  constexpr double negligible = 1e-12;
  if (least > negligible * std::abs(greatest) || greatest < -negligible * std::abs(least)) return;
  throw InputError(fmt::format("{} vanishes or changes sign between the walls, where it runs from {:.3g} to {:.3g}. {}",
                               name, least, greatest, remedy));
}

}  // namespace

Vector Geometry::centres() const { return on_distinct_planes(*this, grid.centres()); }

Vector Geometry::faces(int axis) const { return on_distinct_planes(*this, grid.faces(axis)); }

Vector Geometry::on_outer_wall() const {
  Vector point = centres();
  point[0] = grid.outer_wall();
  return point;
}

std::array<Tensor, 2> Geometry::cross_section(const Vector& point) const {
  const Vector r = embedding(point);
  if (toroidal) return {hypot(r[0], r[1]), r[2]};
  return {r[0], r[1]};
}

Vector Metric::parallel(int a) const { return scaled(unit_upper, unit_upper[a]); }

Vector Metric::perpendicular(int a) const {
  return tree_map([](const Tensor& whole, const Tensor& along) { return whole - along; }, upper[a], parallel(a));
}

Metric metric_at(const Geometry& geometry, const Vector& point) {
  const std::array<Vector, 3> basis = tangent_basis(geometry, point);
  // The dual basis, times the signed Jacobian.
  const std::array normals{cross(basis[1], basis[2]), cross(basis[2], basis[0]), cross(basis[0], basis[1])};
  const FluxDensity field = geometry.field(point);
  const Vector flux{field.x.value_or(0.0), field.y, field.z};

  Metric metric;
  metric.jacobian = abs(signed_jacobian(basis));
  const Tensor inverse_determinant = 1 / square(metric.jacobian);
  for (int a = 0; a < 3; ++a) {
    for (int b = 0; b <= a; ++b) {
      metric.lower[a][b] = metric.lower[b][a] = dot(basis[a], basis[b]);
      metric.upper[a][b] = metric.upper[b][a] = dot(normals[a], normals[b]) * inverse_determinant;
    }
  }
  const Vector lowered{dot(metric.lower[0], flux), dot(metric.lower[1], flux), dot(metric.lower[2], flux)};
  const Tensor magnitude = sqrt(dot(flux, lowered));
  metric.strength = magnitude / metric.jacobian;
  metric.unit_upper = scaled(flux, 1 / magnitude);
  metric.unit_lower = scaled(lowered, 1 / magnitude);
  return metric;
}

void validate(const Geometry& geometry, const CompileOptions& options) {
  const Survey found = compile([&] { return survey(geometry); }, options)();
  expect_one_sign(found.jacobian, "the geometry's Jacobian",
                  fmt::format("The coordinates fold over or meet an axis: change the shape, or move the walls from "
                              "x = {:.3g} and {:.3g}",
                              geometry.grid.inner_wall(), geometry.grid.outer_wall()));
  expect_one_sign(found.toroidal_field, "the toroidal field", "Field lines must pass from each plane to the next");
  if (found.asymmetry.item() > 1e-9) {
    throw InputError(
        fmt::format("the geometry is marked as axisymmetric, but its metric or field changes along z by "
                    "{:.2g} of itself",
                    found.asymmetry.item()));
  }
}

}  // namespace wholestep::plasma::fci
