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

/// Of the angle between the field and the faces across an axis.
Tensor sine_with_face(const Metric& metric, int axis) {
  return metric.unit_upper.at(axis) / sqrt(metric.upper.at(axis).at(axis));
}

}  // namespace

Tensor FaceFlows::electric(const Tensor& potential, const Tensor& between_rows, int axis) const {
  const Vector& weights = across.at(axis);
  if (axis == 0) return oblique_flux(between_rows, weights, 0);
  const int other = 3 - axis;
  return weights[0] * on_faces(diff(between_rows, 1, 0), axis) +
         weights.at(other) * cell_difference(on_faces(potential, axis), other);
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

TargetCells target_cells(const Geometry& geometry, const Targets& targets, Parallel method) {
  const Grid& grid = geometry.grid;
  const Metric cells = metric_at(geometry, geometry.centres());
  const BothWays<Tensor> plates = end_masks(geometry, {.limiter = targets.limiter});
  const Tensor whole_tube = abs(cells.unit_upper[2]) / grid.spacing[2];
  Tensor area = count_ends(plates) * whole_tube;
  Tensor entering = where(plates[0], 1.0, where(plates[1], -1.0, 0.0)) * sine_with_face(cells, 2);
  const auto add_wall = [&](const Tensor& reached, const Tensor& its_area, const Metric& wall) {
    area = area + where(reached, its_area, 0);
    entering = where(reached & (entering == 0), sine_with_face(wall, 0), entering);
  };
  const bool has_wall = targets.wall && has_radial_field(geometry);
  if (has_wall && method == Parallel::centred) {
    const Metric wall = metric_at(geometry, geometry.on_outer_wall());
    add_wall(grid.is_last_row(), wall.jacobian * abs(wall.unit_upper[0]) / (cells.jacobian * grid.spacing[0]), wall);
  } else if (has_wall) {
    const BothWays<FieldLineMap> maps = field_line_maps(geometry);
    for (const int way : {0, 1}) {
      const auto& [end, length, hits_wall] = maps.at(way);
      const Tensor beyond = (end[0] - grid.outer_wall()) / grid.spacing[0] + 0.5;
      const Tensor share = where(hits_wall & (beyond > 0), 1.0, beyond);
      add_wall((share > 0) & !plates.at(way), share * whole_tube, metric_at(geometry, end));
    }
  }
  return {area, where(entering > 0, 1.0, where(entering < 0, -1.0, 0.0)), abs(entering)};
}

}  // namespace wholestep::plasma::fci
