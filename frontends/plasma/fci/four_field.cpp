#include "frontends/plasma/fci/four_field.h"

#include <wholestep/integrate.h>

#include <numbers>

#include "frontends/plasma/fci/model_support.h"
#include "frontends/plasma/fci/rules.h"

namespace wholestep::plasma::fci {
namespace {

/// The inverse square of a cell's perpendicular width along one axis.
Tensor inverse_width_squared(const Laplacian& laplacian, int axis) {
  const Tensor& on_faces = laplacian.weights[axis][axis];
  return laplacian.inverse_jacobian * (axis == 0 ? slice(on_faces, 0, 0, -1) : on_faces);
}

}  // namespace

System FourField::system(const GeometryFamily& family) const {
  const auto [rho, temperature, mass_ratio, diffusivity] = Parameters();
  System system = family.outline("Four-field",
                                 {{"rho", rho.item(), Sign::positive},
                                  {"Te", temperature.item(), Sign::not_negative},
                                  {"mu", mass_ratio.item(), Sign::not_negative},
                                  {"D_n", diffusivity.density.item(), Sign::not_negative},
                                  {"D_w", diffusivity.vorticity.item(), Sign::not_negative},
                                  {"D_vi", diffusivity.ion_velocity.item(), Sign::not_negative},
                                  {"D_ve", diffusivity.electron_velocity.item(), Sign::not_negative}},
                                 parallel, targets);
  system.domain.whole_axes = {"x", "y"};
  system.domain.why_whole = "the potential is preconditioned on whole planes";
  system.fields = {{.name = "n", .long_name = "density", .default_value = 1, .positive = true},
                   {"w", "vorticity"},
                   {"vi", "ion parallel velocity"},
                   {"ve", "electron parallel velocity"}};
  system.diagnostics = {{"loss"}, {"content", "particle content"}, {"target_flux", "target flux"}};
  system.derived_fields = {{"phi", "potential"}};
  system.constrained_field = "phi";
  // The fields, their stages, the Krylov vectors and the preconditioner. It is more for the wide stencil of DRBX.
  system.reals_per_cell += 160;
  system.equations = [model = *this, family](const RunConstants& run) {
    validate(family.chosen, run.options);
    const Coefficients coefficients = compile([&] { return model.fold(family.chosen); }, run.options)();
    // Other shapes keep this preconditioner. It changes how soon a solve ends, and not where.
    FourField preconditioned = model;
    preconditioned.solve.preconditioner = model.preconditioner(coefficients, run.options.sharding);
    Equations equations = preconditioned.equations(coefficients);
    equations.refolded = [=](const Variation& variation) -> std::optional<Equations> {
      if (!variation.reshapes) return std::nullopt;
      return preconditioned.equations(model.fold(family.member(variation.parameters)));
    };
    return equations;
  };
  return system;
}

Equations FourField::equations(const Coefficients& coefficients) const {
  const FourField model = *this;
  const auto fields = [](const NamedTensors& at) { return Fields{at["n"], at["w"], at["vi"], at["ve"]}; };
  const auto given = [](const NamedTensors& at) {
    return Parameters{at["rho"], at["Te"], at["mu"], {at["D_n"], at["D_w"], at["D_vi"], at["D_ve"]}};
  };
  Equations result;
  result.constraint = [=](const NamedTensors& at, const Tensor& guess) {
    return model.potential(at["w"], guess, coefficients);
  };
  result.rates = [=](const NamedTensors& at) -> NamedTensors {
    const auto [n, w, v_i, v_e] = model.rates(fields(at), at["phi"], coefficients, given(at));
    return {{"n", n}, {"w", w}, {"vi", v_i}, {"ve", v_e}};
  };
  result.diagnostics = [=](const NamedTensors& at) -> NamedTensors {
    const Diagnostics found = model.diagnostics({fields(at)}, coefficients, given(at));
    return {{"loss", found.loss}, {"content", found.content}, {"target_flux", found.target_flux}};
  };
  result.time_scale = [=](const NamedTensors& at) {
    return model.time_scale(fields(at), at["phi"], coefficients, given(at));
  };
  if (!targets.any()) return result;
  result.after_step = [=](const NamedTensors& at, const Tensor& dt) -> NamedTensors {
    return {{"n", model.after_sheath(at["n"], coefficients, given(at), dt)}};
  };
  return result;
}

FourField::Coefficients FourField::fold(const Geometry& geometry) const {
  const Label label("coefficients");
  expect_same_grid(grid, geometry.grid);
  const Tensor strength = metric_at(geometry, geometry.centres()).strength;
  return {.drift = bracket(geometry).times(1 / strength),
          .curvature = curvature(geometry, scheme).times(2 / strength),
          .parallel = parallel_derivatives(geometry, parallel, targets, scheme),
          .laplacian = perpendicular_laplacian(geometry),
          .strength_squared = square(strength),
          .exposure = targets.any() ? rules_of(scheme).exposure(geometry, targets, parallel) : Tensor(0.0)};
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
  auto [fields, phi, iterations, residual] = rk4_with_solve(
      [&](const Fields& at, const Tensor& guess) { return potential(at.vorticity, guess, coefficients); },
      [&](const Fields& at, const Tensor& solved) { return rates(at, solved, coefficients, parameters); }, state.fields,
      state.potential, dt);
  if (targets.any()) fields.density = after_sheath(fields.density, coefficients, parameters, dt);
  return {fields, phi, iterations, residual};
}

Tensor FourField::after_sheath(const Tensor& density, const Coefficients& coefficients, const Parameters& parameters,
                               const Tensor& dt) const {
  return rules_of(scheme).after_sheath(density, sheath_rate(coefficients, parameters), dt);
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

Tensor FourField::stable_step(const State& state, const Coefficients& coefficients,
                              const Parameters& parameters) const {
  const Tensor phi = potential(state.fields.vorticity, state.potential, coefficients).x;
  return rk4_reach * time_scale(state.fields, phi, coefficients, parameters);
}

// The fastest wave runs along the field, with frequency^2 = mu k_par^2 (T_e + B^2 / (n k_perp^2)), at the longest
// radial wavelength. Drifts shift its frequency, and diffusion damps the shortest wavelengths.
Tensor FourField::time_scale(const Fields& fields, const Tensor& phi, const Coefficients& coefficients,
                             const Parameters& parameters) const {
  const Laplacian& laplacian = coefficients.laplacian;
  const Tensor& temperature = parameters.electron_temperature;
  const Tensor least_k_squared = square(std::numbers::pi / grid.cells[0]) * mean(inverse_width_squared(laplacian, 0));
  const Tensor inertia = floored(fields.density) * least_k_squared / coefficients.strength_squared;
  const Tensor wave_speed = sqrt(parameters.mass_ratio * (temperature + 1 / inertia));
  const Tensor frequency = (wave_speed + abs(fields.electron_velocity)) * coefficients.parallel.largest_wavenumber() +
                           coefficients.drift.with(phi / parameters.rho).largest_wavenumber() +
                           temperature * coefficients.curvature.largest_wavenumber();

  const auto& [a, b, c, d] = parameters.diffusivity;
  const Tensor greatest_k_squared = 4 * (inverse_width_squared(laplacian, 0) + inverse_width_squared(laplacian, 1) +
                                         inverse_width_squared(laplacian, 2));
  return 1 / max(hypot(frequency, maximum(maximum(a, b), maximum(c, d)) * greatest_k_squared));
}

}  // namespace wholestep::plasma::fci
