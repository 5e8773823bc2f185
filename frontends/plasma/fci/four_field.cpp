#include "frontends/plasma/fci/four_field.h"

#include <wholestep/integrate.h>

#include <numbers>

#include "frontends/plasma/fci/model_support.h"
#include "frontends/plasma/fci/rules.h"

namespace wholestep::plasma::fci {
namespace {

/// Where the next stage's solve starts. Stages lie at 0, 1/2, 1/2 and 1 of a step, so the last can extrapolate.
Tensor stage_guess(const Tensor& previous_step, const std::vector<Solution>& stages) {
  if (stages.empty()) return previous_step;
  return stages.size() == 3 ? 2 * stages[2].x - stages[0].x : stages.back().x;
}

/// The inverse square of a cell's perpendicular width along one axis.
Tensor inverse_width_squared(const Laplacian& laplacian, int axis) {
  const Tensor& on_faces = laplacian.weights[axis][axis];
  return laplacian.inverse_jacobian * (axis == 0 ? slice(on_faces, 0, 0, -1) : on_faces);
}

}  // namespace

FourField::Coefficients FourField::fold(const Geometry& geometry) const {
  const Label label("coefficients");
  expect_same_grid(grid, geometry.grid);
  const Tensor strength = metric_at(geometry, geometry.centres()).strength;
  return {.drift = bracket(geometry).times(1 / strength),
          .curvature = curvature(geometry, scheme).times(2 / strength),
          .parallel = parallel_derivatives(geometry, parallel, targets, scheme),
          .laplacian = perpendicular_laplacian(geometry),
          .strength_squared = square(strength),
          .exposure = targets.any() ? rules_of(scheme).exposure(geometry, targets) : Tensor(0.0)};
}

Preconditioner FourField::preconditioner(const Coefficients& coefficients, const Sharding& sharding) const {
  return plane_preconditioner(coefficients.laplacian, grid, {}, scheme, sharding);
}

FourField::State FourField::start(const Fields& fields) { return {fields, zeros_like(fields.vorticity)}; }

Solution FourField::potential(const Tensor& vorticity, const Tensor& guess, const Coefficients& coefficients) const {
  const Label label("potential");
  SolveOptions options = solve;
  options.guess = guess;
  return linear_solve([&](const Tensor& f) { return coefficients.laplacian(f, {}, scheme); }, vorticity, options);
}

FourField::Fields FourField::rates(const Fields& fields, const Tensor& potential, const Coefficients& coefficients,
                                   const Parameters& parameters) const {
  const Label label("four-field rates");
  const Rules& rules = rules_of(scheme);
  const auto& [n, w, v_i, v_e] = fields;
  const ParallelDerivatives& along = coefficients.parallel;

  const DirectionalDerivative advection = coefficients.drift.with(potential).times(-1 / parameters.rho);
  const Walls closed{rules.closed_wall(), rules.closed_wall()};
  const auto transport = [&](const Tensor& f, const Tensor& diffusivity) {
    return advection(f) + diffusivity * coefficients.laplacian(f, closed, scheme);
  };
  const Fields carried = tree_map(transport, fields, parameters.diffusivity);

  const Tensor inverse_n = 1 / floored(n);
  const Tensor compression = rules.compression_factor(parameters.rho) * coefficients.curvature(potential);
  const Tensor diamagnetic = parameters.electron_temperature * coefficients.curvature(n);
  const Tensor pressure_force = -parameters.electron_temperature * rules.relative_gradient(along, floored(n));
  const Tensor charging = diamagnetic + rules.charge_outflow(along, n, v_i - v_e);
  return {.density = carried.density + diamagnetic - n * compression - rules.particle_outflow(along, n, v_e),
          .vorticity = carried.vorticity + coefficients.strength_squared * inverse_n * charging,
          .ion_velocity = carried.ion_velocity + pressure_force,
          .electron_velocity =
              carried.electron_velocity + parameters.mass_ratio * (along.gradient(potential) + pressure_force)};
}

FourField::State FourField::step(const State& state, const Coefficients& coefficients, const Parameters& parameters,
                                 const Tensor& dt) const {
  std::vector<Solution> stages;
  const auto rhs = [&](const Fields& at) {
    stages.push_back(potential(at.vorticity, stage_guess(state.potential, stages), coefficients));
    return rates(at, stages.back().x, coefficients, parameters);
  };
  State next{rk4(rhs, state.fields, dt)};
  if (targets.any()) {
    next.fields.density = rules_of(scheme).after_sheath(next.fields.density, sheath_rate(coefficients, parameters), dt);
  }
  next.potential = stop_gradient(stages.back().x);
  for (const Solution& stage : stages) {
    next.iterations = next.iterations + stage.iterations;
    next.residual = maximum(next.residual, stop_gradient(stage.residual));
  }
  return next;
}

Tensor FourField::sheath_rate(const Coefficients& coefficients, const Parameters& parameters) const {
  return rules_of(scheme).sheath_speed(parameters.electron_temperature) * coefficients.exposure;
}

FourField::Diagnostics FourField::diagnostics(const State& state, const Coefficients& coefficients,
                                              const Parameters& parameters) const {
  const Label label("diagnostics");
  const Rules& rules = rules_of(scheme);
  const Tensor& n = state.fields.density;
  const Tensor& jacobian = coefficients.parallel.jacobian;
  return {.loss = mean(square(n - 1)) + mean(square(state.fields.vorticity)),
          .content = rules.content(grid, jacobian, n),
          .target_flux = rules.target_flux(grid, jacobian, n, sheath_rate(coefficients, parameters)),
          .iterations = state.iterations,
          .residual = state.residual};
}

// The fastest wave runs along the field, with frequency^2 = mu k_par^2 (T_e + B^2 / (n k_perp^2)), at the longest
// radial wavelength. Drifts shift its frequency, and diffusion damps the shortest wavelengths.
Tensor FourField::stable_step(const State& state, const Coefficients& coefficients,
                              const Parameters& parameters) const {
  const Laplacian& laplacian = coefficients.laplacian;
  const Tensor& temperature = parameters.electron_temperature;
  const Tensor least_k_squared = square(std::numbers::pi / grid.cells[0]) * mean(inverse_width_squared(laplacian, 0));
  const Tensor inertia = floored(state.fields.density) * least_k_squared / coefficients.strength_squared;
  const Tensor wave_speed = sqrt(parameters.mass_ratio * (temperature + 1 / inertia));
  const Tensor phi = potential(state.fields.vorticity, state.potential, coefficients).x;
  const Tensor frequency =
      (wave_speed + abs(state.fields.electron_velocity)) * coefficients.parallel.largest_wavenumber() +
      coefficients.drift.with(phi / parameters.rho).largest_wavenumber() +
      temperature * coefficients.curvature.largest_wavenumber();

  const auto& [a, b, c, d] = parameters.diffusivity;
  const Tensor greatest_k_squared = 4 * (inverse_width_squared(laplacian, 0) + inverse_width_squared(laplacian, 1) +
                                         inverse_width_squared(laplacian, 2));
  return rk4_reach / max(hypot(frequency, maximum(maximum(a, b), maximum(c, d)) * greatest_k_squared));
}

}  // namespace wholestep::plasma::fci
