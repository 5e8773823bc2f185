#include "frontends/plasma/fci/transport.h"

#include "frontends/plasma/fci/calculus.h"
#include "frontends/plasma/fci/operators.h"
#include "frontends/plasma/fci/rules.h"
#include "frontends/plasma/fci/tracing.h"

namespace wholestep::plasma::fci {
namespace {

Tensor on_faces(const Tensor& f, int axis) {
  return f.ndim() == 0 || f.shape()[axis] == 1 ? f : face_mean(f, free_axis(axis));
}

/// 1 on the faces across an axis through which a flow may pass, and 0 on the others.
Tensor open_faces(const Geometry& geometry, const Targets& targets, int axis) {
  const std::int64_t rows = geometry.grid.cells[0];
  if (axis == 0) return where(reshape(arange(rows + 1), {rows + 1, 1, 1}) % rows == 0, 0.0, 1.0);
  if (axis == 1 || !targets.limiter) return 1.0;
  return where(end_masks(geometry, {.limiter = targets.limiter})[1], 0.0, 1.0);
}

}  // namespace

Tensor FaceFlows::electric(const Tensor& potential, int axis) const {
  return oblique_flux(on_faces(potential, axis), across.at(axis), axis);
}

Tensor FaceFlows::magnetic(const Tensor& energy, int axis) const { return curl.at(axis) * on_faces(energy, axis); }

std::optional<Tensor> FaceFlows::parallel(const Tensor& speed, int axis) const {
  if (2 - axis >= std::ssize(along)) return std::nullopt;
  return along[2 - axis] * on_faces(speed, axis);
}

FaceFlows face_flows(const Geometry& geometry, const Targets& targets) {
  const auto& spacing = geometry.grid.spacing;
  const Metric metric = metric_at(geometry, geometry.centres());
  const Vector bend = curvature(geometry).weights;
  FaceFlows flows;
  for (int a = 3; a-- > 0;) {
    const auto weight = [&](const Tensor& x) { return open_faces(geometry, targets, a) * on_faces(x, a); };
    const int b = (a + 1) % 3;
    const int c = (a + 2) % 3;
    flows.across.at(a).at(b) = weight(-metric.unit_lower.at(c) / (metric.strength * spacing.at(b)));
    flows.across.at(a).at(c) = weight(metric.unit_lower.at(b) / (metric.strength * spacing.at(c)));
    flows.curl.at(a) = weight(4 * spacing.at(a) * metric.jacobian * bend.at(a) / metric.strength);
    if (a > 0 || has_radial_field(geometry)) flows.along.push_back(weight(metric.jacobian * metric.unit_upper.at(a)));
  }
  return flows;
}

TargetCells target_cells(const Geometry& geometry, const Targets& targets) {
  const Metric metric = metric_at(geometry, geometry.centres());
  const auto [before_plate, after_plate] = end_masks(geometry, {.limiter = targets.limiter});
  Tensor entering =
      where(before_plate, 1.0, where(after_plate, -1.0, 0.0)) * metric.unit_upper[2] / sqrt(metric.upper[2][2]);
  if (targets.wall && has_radial_field(geometry)) {
    Vector point = geometry.centres();
    point[0] = geometry.grid.outer_wall();
    const Metric wall = metric_at(geometry, point);
    const Tensor is_last_row = geometry.centres()[0] > geometry.grid.outer_wall() - geometry.grid.spacing[0];
    entering = where(is_last_row & (entering == 0), wall.unit_upper[0] / sqrt(wall.upper[0][0]), entering);
  }
  return {corrected_rules().exposure(geometry, targets), where(entering > 0, 1.0, where(entering < 0, -1.0, 0.0)),
          abs(entering)};
}

}  // namespace wholestep::plasma::fci
