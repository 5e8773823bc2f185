#include "frontends/plasma/fci/parallel_diffusion.h"

#include <wholestep/ops.h>

#include "frontends/plasma/fci/tracing.h"

namespace wholestep::plasma::fci {
namespace {

using Pair = std::pair<Tensor, Tensor>;

/// The cells below and above each face that is not on a wall.
Pair beside_faces(const Tensor& f, int axis) {
  if (f.ndim() == 0 || f.shape()[axis] == 1) return {f, f};
  return axis == 0 ? Pair{slice(f, 0, 0, -1), slice(f, 0, 1, f.shape()[0])} : Pair{roll(f, 1, axis), f};
}

/// The faces below and above each cell, with zero on the walls.
Pair beside_cells(const Tensor& f, int axis) {
  if (axis != 0) return {f, roll(f, -1, axis)};
  const Tensor wall = zeros_like(slice(f, 0, 0, 1));
  return {concatenate({wall, f}), concatenate({f, wall})};
}

Tensor mean_of(const Tensor& a, const Tensor& b) { return 0.5 * (a + b); }

Tensor harmonic_mean_of(const Tensor& a, const Tensor& b) { return 2 * a * b / where(a + b == 0, 1.0, a + b); }

/// Over the last so many axes.
Tensor at_corners(Tensor f, int axes, Tensor (*mean)(const Tensor&, const Tensor&) = mean_of) {
  for (int axis = 3 - axes; axis < 3; ++axis) f = std::apply(mean, beside_faces(f, axis));
  return f;
}

/// The difference along one of the last so many axes, summed over the others.
Tensor rise(Tensor f, int along, int axes, Pair (*beside)(const Tensor&, int)) {
  for (int axis = 3 - axes; axis < 3; ++axis) {
    const auto [below, above] = beside(f, axis);
    f = axis == along ? above - below : above + below;
  }
  return f;
}

}  // namespace

Tensor ParallelDiffusion::operator()(const Tensor& k, const Tensor& f) const {
  const Label label("parallel diffusion");
  const int axes = static_cast<int>(direction.size());
  Tensor slope = zeros({}, f.dtype());
  for (int i = 0; i < axes; ++i) slope = slope + direction[i] * rise(f, 2 - i, axes, beside_faces);
  const Tensor flux = weight * (k.ndim() == 0 ? k : at_corners(k, axes, harmonic_mean_of)) * slope;
  Tensor total = zeros({}, f.dtype());
  for (int i = 0; i < axes; ++i) total = total + rise(direction[i] * flux, 2 - i, axes, beside_cells);
  return inverse_jacobian * total;
}

ParallelDiffusion parallel_diffusion(const Geometry& geometry, const Targets& targets) {
  const Metric metric = metric_at(geometry, geometry.centres());
  const int axes = has_radial_field(geometry) ? 3 : 2;
  const Tensor after_plate = where(end_masks(geometry, {.limiter = targets.limiter})[1], 1.0, 0.0);
  const Tensor on_plate = axes == 3 ? std::apply(mean_of, beside_faces(after_plate, 0)) : after_plate;
  ParallelDiffusion result{.weight = where(on_plate > 0, 0.0, at_corners(metric.jacobian, axes)),
                           .inverse_jacobian = 1 / metric.jacobian};
  const int edges = 1 << (axes - 1);
  for (int axis = 2; axis >= 3 - axes; --axis)
    result.direction.push_back(at_corners(metric.unit_upper.at(axis), axes) / (edges * geometry.grid.spacing.at(axis)));
  return result;
}

}  // namespace wholestep::plasma::fci
