// Scheme::drbx, which reproduces the numbers of DRBX. Each rule here is a defect that corrected.cpp mends.

#include "frontends/plasma/fci/drbx.h"

#include <wholestep/integrate.h>

#include <numbers>

#include "frontends/plasma/fci/calculus.h"
#include "frontends/plasma/fci/interpolation.h"
#include "frontends/plasma/fci/rules.h"

namespace wholestep::plasma::fci {

Tensor drbx::interpolate(const Grid& grid, const Tensor& f, const Vector& point) {
  const Shape shape = (point[0] + point[1] + point[2]).shape();
  const auto along = [&](int axis) { return lagrange_taps(grid, axis, broadcast_to(point[axis], shape), 2); };
  const Taps taps = tensor_product(tensor_product(along(0), along(1), grid.cells[1]), along(2), grid.cells[2]);
  return sum(taps.weights * take(reshape(broadcast_to(f, grid.shape()), {-1}), taps.indices, 0, Indices::clip), 0);
}

Tensor drbx::traced_gradient(const Grid& grid, const BothWays<FieldLineMap>& maps, const Tensor& f) {
  const auto& [ahead, behind] = maps;
  const Tensor rise = square(behind.length) * (interpolate(grid, f, ahead.end) - f) +
                      square(ahead.length) * (f - interpolate(grid, f, behind.end));
  return rise / maximum(ahead.length * behind.length * (ahead.length + behind.length), 1e-30);
}

namespace {

Tensor first_row(const Tensor& f) { return slice(f, 0, 0, 1); }

Tensor last_row(const Tensor& f) { return slice(f, 0, f.shape()[0] - 1, f.shape()[0]); }

/// One substep through the field interpolated from the centres. A line that RK4 would probe beyond a wall stays short.
Trace interpolated_substep(const Grid& grid, const Metric& centres, const Trace& now, const Tensor& dz) {
  const Vector field = scaled(centres.unit_upper, centres.strength);
  const auto at = [&](const Tensor& f, const Vector& point) { return drbx::interpolate(grid, f, point); };
  const auto stretch = [&](const Vector& point) { return at(centres.strength, point) / abs(at(field[2], point)); };
  Tensor blocked = now.stopped;
  const auto slopes = [&](const Vector& point) {
    blocked = blocked | beyond_walls(grid, point[0]);
    return Vector{at(field[0], point) / at(field[2], point), at(field[1], point) / at(field[2], point), 1.0};
  };
  const Vector& start = now.line.point;
  const Vector whole = rk4(slopes, start, dz);

  const Tensor crosses = beyond_walls(grid, whole[0]);
  const Tensor share =
      where(crosses, nearer_wall(grid, whole[0]) - start[0], 1) / where(crosses, whole[0] - start[0], 1);
  const Vector end = tree_map([&](const Tensor& a, const Tensor& b) { return a + share * (b - a); }, start, whole);
  const Line next{end, now.line.length + share * dz * (stretch(start) + stretch(end)) / 2};
  return {choose(blocked, now.line, next), blocked | crosses};
}

/// On the radial faces, the centred difference of the values on them. A wall's condition sets only that wall's slope.
Tensor wide_radial_slope(const Tensor& f, const Tensor& on_faces, const GridAxis& across) {
  const Tensor slope = cell_difference(on_faces, 0);
  const auto on_wall = [](const Boundary& wall, int outwards, const Tensor& row, const Tensor& unconstrained) {
    if (wall.kind == Boundary::Kind::dirichlet) return 2 * outwards * (wall.value - row);
    if (wall.kind == Boundary::Kind::neumann) return broadcast_to(outwards * wall.value, row.shape());
    return unconstrained;
  };
  return concatenate({on_wall(across.low, -1, first_row(f), first_row(slope)), slice(slope, 0, 1, -1),
                      on_wall(across.high, 1, last_row(f), last_row(slope))});
}

/// The net normal flux along a periodic axis. The slope on a face is the mean of the centred slopes in its two cells,
/// except that on the seam each of the two sees only its own half.
Tensor wide_periodic_flux(const Tensor& f, const Tensor& near_weight, int axis) {
  const Tensor slope = cell_difference(f, axis);
  const Tensor far_weight = roll(near_weight, -1, axis);
  return 0.5 * (far_weight * (slope + shift(slope, 1, axis)) - near_weight * (slope + shift(slope, -1, axis)));
}

class DrbxRules final : public Rules {
  /// The metric is that of the unsheared coordinates, at the sheared angle.
  Tensor radius_in_shear(const Tensor& x) const override { return stop_gradient(x); }

  /// Centred differences, with ghost rows on the lines through the outer rows and the walls.
  Vector derivative(const Geometry& geometry, const VectorField& field, int axis) const override {
    const double spacing = geometry.grid.spacing[axis];
    const auto difference = [&](const Tensor& f, const Tensor& on_faces) {
      if (axis != 0) return (roll(f, -1, axis) - roll(f, 1, axis)) / (2 * spacing);
      const Tensor rows =
          concatenate({2 * first_row(on_faces) - first_row(f), f, 2 * last_row(on_faces) - last_row(f)});
      return (slice(rows, 0, 2, rows.shape()[0]) - slice(rows, 0, 0, -2)) / (2 * spacing);
    };
    return tree_map(difference, field(geometry.centres()), field(geometry.faces(0)));
  }

  Trace trace(const Geometry& geometry, const Trace& start, const Tensor& dz, int substeps) const override {
    const Metric centres = metric_at(geometry, geometry.centres());
    return scan(substeps, start,
                [&](const Trace& now) { return interpolated_substep(geometry.grid, centres, now, dz); });
  }

  /// Every cell of an open line.
  BothWays<Tensor> wall_masks(const Geometry& geometry, int max_turns) const override {
    const BothWays<Connection> connections = connection_lengths(geometry, max_turns);
    return {connections[0].open, connections[1].open};
  }

  Tensor net_flux(const Tensor& f, const Vector& weights, const GridAxis& across) const override {
    const int axis = across.axis;
    const Tensor on_faces = face_mean(f, free_axis(axis));
    const Tensor oblique = oblique_flux(on_faces, weights, axis);
    if (axis != 0) return wide_periodic_flux(f, weights[axis], axis) + flux_divergence(oblique, across);
    return flux_divergence(weights[0] * wide_radial_slope(f, on_faces, across) + oblique, across);
  }

  /// It leaks wherever the coordinates are not orthogonal.
  Boundary closed_wall() const override { return {Boundary::Kind::neumann}; }

  /// No smoother damps the odd-even patterns to which the wide stencil is blind, so each plane is solved exactly.
  MultigridOptions plane_solver(const Grid& grid) const override {
    return {.independent = {2}, .coarsest_width = grid.cells[0] * grid.cells[1]};
  }

  Tensor compression_factor(const Tensor& rho) const override { return ones({}, rho.dtype()); }

  bool limiter_is_solid() const override { return false; }

  Tensor relative_gradient(const ParallelDerivatives& along, const Tensor& n) const override {
    return along.gradient(n) * (1 / n);
  }

  Tensor particle_outflow(const ParallelDerivatives& along, const Tensor& n, const Tensor& v) const override {
    return n * along.gradient(v);
  }

  Tensor charge_outflow(const ParallelDerivatives& along, const Tensor& /*n*/, const Tensor& v) const override {
    return along.gradient(v);
  }

  Tensor sheath_speed(const Tensor& /*electron_temperature*/) const override { return std::numbers::sqrt2; }

  /// As if every cell were of unit length.
  Tensor exposure(const Geometry& geometry, const Targets& targets, Parallel /*method*/) const override {
    return count_ends(end_masks(geometry, targets, Scheme::drbx));
  }

  Tensor after_sheath(const Tensor& n, const Tensor& rate, const Tensor& dt) const override {
    return maximum(n - dt * rate * maximum(n, 1e-12), 1e-4);
  }

  Tensor content(const Grid& /*grid*/, const Tensor& jacobian, const Tensor& n) const override {
    return sum(jacobian * n);
  }

  Tensor target_flux(const Grid& /*grid*/, const Tensor& /*jacobian*/, const Tensor& n,
                     const Tensor& rate) const override {
    return sum(rate * maximum(n, 1e-12));
  }
};

}  // namespace

const Rules& drbx_rules() {
  static const DrbxRules rules;
  return rules;
}

}  // namespace wholestep::plasma::fci
