#include "frontends/plasma/fci/parallel.h"

#include "frontends/plasma/fci/calculus.h"
#include "frontends/plasma/fci/interpolation.h"
#include "frontends/plasma/fci/rules.h"

namespace wholestep::plasma::fci {
namespace {

using Leg = ParallelDerivatives::Leg;

/// From a plane to the one that each leg reads.
constexpr BothWays<int> plane_offsets{1, -1};

int axis_of_direction(std::size_t entry) { return 2 - static_cast<int>(entry); }

/// With all axes but the planes' flattened into one.
Tensor by_plane(const Tensor& x) { return reshape(x, {-1, x.shape().back()}); }

Tensor leg_gradient(const Leg& leg, int offset, const Tensor& f) {
  const Tensor found = take_along_axis(by_plane(roll(f, -offset, 2)), by_plane(leg.neighbours), 0, Indices::clip);
  Shape shape = leg.neighbours.shape();
  shape.back() = f.shape().back();
  return sum(leg.weights * (reshape(found, shape) - f), 0);
}

Tensor leg_gradient_transposed(const Leg& leg, int offset, const Tensor& f) {
  const Tensor shares = leg.weights * f;
  const Tensor received =
      segment_sum(by_plane(shares), by_plane(leg.neighbours), f.shape()[0] * f.shape()[1], 0, Indices::clip);
  return roll(reshape(received, f.shape()), offset, 2) - sum(shares, 0);
}

/// The slope of the parabola through a centre and the ends of its two legs. A leg that is cut short counts as being
/// as long as the other, and as ending in the centre's own value.
std::vector<Leg> traced_legs(const Geometry& geometry, const Targets& targets, Scheme scheme) {
  const Grid& grid = geometry.grid;
  const BothWays<FieldLineMap> maps = field_line_maps(geometry, scheme);
  const BothWays<Tensor> limited = end_masks(geometry, {.limiter = targets.limiter});
  const BothWays<Tensor> cut{maps[0].hits_wall | limited[0], maps[1].hits_wall | limited[1]};
  const Tensor sense = where(geometry.field(geometry.centres()).z > 0, 1.0, -1.0);
  // Without a radial field, a line stays in its row.
  const int rows = has_radial_field(geometry) ? 4 : 1;

  std::vector<Leg> legs;
  for (const int way : {0, 1}) {
    const Tensor own = where(cut[way], 1.0, maps[way].length);
    const Tensor other = where(cut[1 - way], own, maps[1 - way].length);
    const Tensor share = where(cut[way], 0.0, plane_offsets[way] * sense * other / (own * (own + other)));
    const Taps taps = tensor_product(lagrange_taps(grid, 0, maps[way].end[0], rows),
                                     lagrange_taps(grid, 1, maps[way].end[1], 4), grid.cells[1]);
    legs.push_back({taps.indices, share * taps.weights});
  }
  return legs;
}

/// Across a limiter lies the cell's own value times `parity`: 1 leaves no slope on the plate, and -1 no flux.
Tensor span_along(int axis, const Tensor& f, const ParallelDerivatives& along, double parity) {
  const std::vector<Tensor>& limited = axis == 0 ? along.walled : along.limited;
  if (axis == 1 || limited.empty()) return cell_span(f, axis);
  const auto beyond = [&](int way) { return where(limited[way], parity * f, roll(f, -plane_offsets[way], axis)); };
  return beyond(0) - beyond(1);
}

Tensor total_of(const std::vector<Tensor>& terms) {
  Tensor total = terms.at(0);
  for (std::size_t i = 1; i < terms.size(); ++i) total = total + terms[i];
  return total;
}

}  // namespace

ParallelDerivatives ParallelDerivatives::between_walls(const Grid& grid) const {
  ParallelDerivatives closed = *this;
  const Tensor row = reshape(arange(grid.cells[0]), {grid.cells[0], 1, 1});
  closed.walled = {row == grid.cells[0] - 1, row == 0};
  return closed;
}

Tensor ParallelDerivatives::gradient(const Tensor& f) const {
  std::vector<Tensor> terms;
  for (std::size_t i = 0; i < direction.size(); ++i) {
    terms.push_back(direction[i] * span_along(axis_of_direction(i), f, *this, 1));
  }
  for (std::size_t i = 0; i < legs.size(); ++i) terms.push_back(leg_gradient(legs[i], plane_offsets[i], f));
  return total_of(terms);
}

Tensor ParallelDerivatives::divergence(const Tensor& f) const {
  const Tensor weighted = jacobian * f;
  std::vector<Tensor> terms;
  for (std::size_t i = 0; i < direction.size(); ++i) {
    terms.push_back(span_along(axis_of_direction(i), direction[i] * weighted, *this, -1));
  }
  for (std::size_t i = 0; i < legs.size(); ++i) {
    terms.push_back(-leg_gradient_transposed(legs[i], plane_offsets[i], weighted));
  }
  return inverse_jacobian * total_of(terms);
}

Tensor ParallelDerivatives::largest_wavenumber() const {
  std::vector<Tensor> terms;
  for (const Tensor& component : direction) terms.push_back(2 * abs(component));
  for (const Leg& leg : legs) terms.push_back(abs(sum(leg.weights, 0)));
  return total_of(terms);
}

ParallelDerivatives parallel_derivatives(const Geometry& geometry, Parallel method, const Targets& targets,
                                         Scheme scheme) {
  const Metric metric = metric_at(geometry, geometry.centres());
  ParallelDerivatives result{.jacobian = metric.jacobian, .inverse_jacobian = 1 / metric.jacobian};
  if (method == Parallel::traced) {
    result.legs = traced_legs(geometry, targets, scheme);
    return result;
  }
  for (std::size_t i = 0; i < (has_radial_field(geometry) ? 3 : 2); ++i) {
    const int axis = axis_of_direction(i);
    result.direction.push_back(metric.unit_upper[axis] / (2 * geometry.grid.spacing[axis]));
  }
  if (targets.limiter && rules_of(scheme).limiter_is_solid()) {
    const auto [forward, backward] = end_masks(geometry, {.limiter = targets.limiter});
    result.limited = {forward, backward};
  }
  return result;
}

}  // namespace wholestep::plasma::fci
