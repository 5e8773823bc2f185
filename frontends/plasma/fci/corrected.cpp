// Scheme::corrected.

#include "frontends/plasma/fci/calculus.h"
#include "frontends/plasma/fci/rules.h"
#include "frontends/plasma/fci/transport.h"

namespace wholestep::plasma::fci {
namespace {

/// Takes the stopped lines, which a step of dz would carry through a wall, as far as that wall. The length of the
/// step is found by false position, which stays within its bracket even where a line grazes.
Line on_to_wall(const Geometry& geometry, const Trace& trace, const Tensor& dz) {
  constexpr int iterations = 8;
  const Tensor wall = nearer_wall(geometry.grid, follow(geometry, trace.line, dz).point[0]);
  struct Probe {
    Tensor step;
    Tensor miss;
  };
  using Interval = std::pair<Probe, Probe>;
  const auto probe = [&](const Tensor& step) {
    return Probe{broadcast_to(step, wall.shape()), follow(geometry, trace.line, step).point[0] - wall};
  };
  const auto root = [&](const Interval& interval) {
    const auto& [inside, outside] = interval;
    const Tensor gap = inside.miss - outside.miss;
    const Tensor usable = trace.stopped & (gap != 0);
    return inside.step + (outside.step - inside.step) * where(usable, inside.miss, 0) / where(usable, gap, 1);
  };
  const auto narrow = [&](const Interval& interval) {
    const Probe middle = probe(root(interval));
    const Tensor is_outside = middle.miss * interval.second.miss > 0;
    const auto pick = [&](const Tensor& a, const Tensor& b) { return where(is_outside, a, b); };
    return Interval{tree_map(pick, interval.first, middle), tree_map(pick, middle, interval.second)};
  };
  const Interval whole_step{{zeros_like(wall), trace.line.point[0] - wall}, probe(dz)};
  Line end = follow(geometry, trace.line, root(scan(iterations, whole_step, narrow)));
  end.point[0] = wall;
  return choose(trace.stopped, end, trace.line);
}

/// A wall with no condition takes the value of the cubic through four rows. That keeps the nearest at second order.
Boundary extrapolated_if_free(const Boundary& wall, const Tensor& f, std::int64_t nearest, std::int64_t inwards) {
  if (wall.kind != Boundary::Kind::free) return wall;
  const auto row = [&](int depth) { return slice(f, 0, nearest + depth * inwards, nearest + depth * inwards + 1); };
  return {Boundary::Kind::dirichlet, (35 * (row(0) - row(1)) + 21 * row(2) - 5 * row(3)) / 16};
}

class CorrectedRules final : public Rules {
  Tensor radius_in_shear(const Tensor& x) const override { return x; }

  Vector derivative(const Geometry& geometry, const VectorField& field, int axis) const override {
    return partial(field, geometry.centres(), axis);
  }

  Trace trace(const Geometry& geometry, const Trace& start, const Tensor& dz, int substeps) const override {
    const Trace inside = follow_inside(geometry, start, dz, substeps);
    return has_radial_field(geometry) ? Trace{on_to_wall(geometry, inside, dz), inside.stopped} : inside;
  }

  /// Whatever their length, lines reach the wall through the last row, where the field leads out of it.
  BothWays<Tensor> wall_masks(const Geometry& geometry, int /*max_turns*/) const override {
    const FluxDensity field = geometry.field(geometry.on_outer_wall());
    const Tensor outward_slope = where(geometry.grid.is_last_row(), *field.x / field.z, 0);
    return {outward_slope > 0, outward_slope < 0};
  }

  Tensor net_flux(const Tensor& f, const Vector& weights, const GridAxis& across) const override {
    GridAxis ends = across;
    ends.low = extrapolated_if_free(across.low, f, 0, 1);
    ends.high = extrapolated_if_free(across.high, f, f.shape()[0] - 1, -1);
    const Tensor normal = weights[ends.axis] * face_difference(f, ends);
    return flux_divergence(normal + oblique_flux(face_mean(f, ends), weights, ends.axis), ends);
  }

  Boundary closed_wall() const override { return {Boundary::Kind::flux}; }

  MultigridOptions plane_solver(const Grid& /*grid*/) const override { return {.independent = {2}, .lines = 0}; }

  /// Particles are conserved only if the drift that compresses them is the one that carries them.
  Tensor compression_factor(const Tensor& rho) const override { return 1 / rho; }

  bool limiter_is_solid() const override { return true; }

  /// As a pure gradient it cannot drive a current round a closed line, which nothing would resist.
  Tensor relative_gradient(const ParallelDerivatives& along, const Tensor& n) const override {
    return along.gradient(log(n));
  }

  Tensor particle_outflow(const ParallelDerivatives& along, const Tensor& n, const Tensor& v) const override {
    return along.divergence(n * v);
  }

  Tensor charge_outflow(const ParallelDerivatives& along, const Tensor& n, const Tensor& v) const override {
    return along.divergence(n * v);
  }

  /// That of sound, with the ions at unit temperature.
  Tensor sheath_speed(const Tensor& electron_temperature) const override { return sqrt(electron_temperature + 1); }

  Tensor exposure(const Geometry& geometry, const Targets& targets, Parallel method) const override {
    return target_cells(geometry, targets, method).area;
  }

  /// Backward Euler. Density stays positive however short the cell, and the loss is exactly dt rate n at the new n.
  Tensor after_sheath(const Tensor& n, const Tensor& rate, const Tensor& dt) const override {
    return n / (1 + dt * rate);
  }

  Tensor content(const Grid& grid, const Tensor& jacobian, const Tensor& n) const override {
    return grid.spacing[0] * grid.spacing[1] * grid.spacing[2] * sum(jacobian * n);
  }

  Tensor target_flux(const Grid& grid, const Tensor& jacobian, const Tensor& n, const Tensor& rate) const override {
    return content(grid, jacobian, rate * n);
  }
};

}  // namespace

const Rules& corrected_rules() {
  static const CorrectedRules rules;
  return rules;
}

}  // namespace wholestep::plasma::fci
