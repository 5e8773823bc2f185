#include "frontends/plasma/fci/operators.h"

#include "frontends/plasma/fci/calculus.h"
#include "frontends/plasma/fci/rules.h"

namespace wholestep::plasma::fci {
namespace {

Vector cell_spans(const Tensor& f) { return {cell_span(f, 0), cell_span(f, 1), cell_span(f, 2)}; }

DirectionalDerivative derivative_along(const Vector& v, const Grid& grid) {
  const auto& [hx, hy, hz] = grid.spacing;
  return {{v[0] / (2 * hx), v[1] / (2 * hy), v[2] / (2 * hz)}};
}

}  // namespace

Tensor DirectionalDerivative::operator()(const Tensor& f) const { return dot(weights, cell_spans(f)); }

DirectionalDerivative DirectionalDerivative::times(const Tensor& factor) const { return {scaled(weights, factor)}; }

Tensor DirectionalDerivative::largest_wavenumber() const {
  return 2 * (abs(weights[0]) + abs(weights[1]) + abs(weights[2]));
}

DirectionalDerivative Bracket::with(const Tensor& f) const { return {cross(weights, cell_spans(f))}; }

Bracket Bracket::times(const Tensor& factor) const { return {scaled(weights, factor)}; }

Bracket bracket(const Geometry& geometry) {
  const Metric metric = metric_at(geometry, geometry.centres());
  const Vector b = scaled(metric.unit_lower, 0.25 / metric.jacobian);
  const auto& [hx, hy, hz] = geometry.grid.spacing;
  return {{b[0] / (hy * hz), b[1] / (hz * hx), b[2] / (hx * hy)}};
}

DirectionalDerivative curvature(const Geometry& geometry, Scheme scheme) {
  const auto b_over_strength = [&](const Vector& point) {
    const Metric metric = metric_at(geometry, point);
    return scaled(metric.unit_lower, 1 / metric.strength);
  };
  std::array<Vector, 3> d;
  for (int axis = 0; axis < 3; ++axis) d[axis] = rules_of(scheme).derivative(geometry, b_over_strength, axis);
  const Vector curl{d[1][2] - d[2][1], d[2][0] - d[0][2], d[0][1] - d[1][0]};
  const Metric metric = metric_at(geometry, geometry.centres());
  return derivative_along(scaled(curl, metric.strength / (2 * metric.jacobian)), geometry.grid);
}

std::array<DirectionalDerivative, 3> perpendicular_gradient(const Geometry& geometry) {
  const Metric metric = metric_at(geometry, geometry.centres());
  std::array<DirectionalDerivative, 3> components;
  for (int a = 0; a < 3; ++a) components[a] = derivative_along(metric.perpendicular(a), geometry.grid);
  return components;
}

}  // namespace wholestep::plasma::fci
