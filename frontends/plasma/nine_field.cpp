#include "frontends/plasma/nine_field.h"

namespace wholestep::plasma {
namespace {

/// Of densities, of the arguments of roots, and of temperatures at the sheath.
constexpr double least_value = 1e-12;
constexpr double potential_screening = 1e-9;

constexpr double ionisation_rate = 0.08;
constexpr double recombination_rate = 0.015;
constexpr double exchange_rate = 0.04;
/// What electrons lose in each ionisation and each recombination.
constexpr double ionisation_energy = 0.035;
constexpr double recombination_energy = 0.012;

constexpr double recycled_fraction = 0.98;
constexpr double recycled_energy = 0.03;
constexpr double ion_heat_transmission = 3.5;
constexpr double electron_heat_transmission = 5;

/// In units of the neutrals' thermal speed.
constexpr double neutral_parallel_diffusivity = 0.03;
constexpr double neutral_perpendicular_diffusivity = 4e-4;
constexpr double vorticity_diffusivity = 2e-4;

Tensor floored(const Tensor& value) { return maximum(value, least_value); }
Tensor floored_root(const Tensor& value) { return sqrt(floored(value)); }

struct Species {
  Species(const Tensor& n, const Tensor& p)
      : density(floored(n)), pressure(maximum(p, 0)), temperature(pressure / density) {}

  Tensor density;
  Tensor pressure;
  Tensor temperature;
};

/// Everything but advection.
NineField::State closures(const NineFieldGrid& grid, const NineField::State& state) {
  const Label label("closures");
  const Species ion(state.n_i, state.p_i);
  const Species electron(state.n_e, state.p_e);
  const Species neutral(state.n_n, state.p_n);
  const Tensor u_i = state.m_i / ion.density;
  const Tensor u_n = state.m_n / neutral.density;

  const Tensor ionised = ionisation_rate * neutral.density * electron.density * floored_root(electron.temperature);
  const Tensor recombined = recombination_rate * ion.density * electron.density / floored_root(electron.temperature);
  const Tensor exchanged =
      exchange_rate * neutral.density * ion.density * floored_root(neutral.temperature + ion.temperature);
  const Tensor heating =
      1.5 * ((ionised + exchanged) * neutral.temperature - (recombined + exchanged) * ion.temperature);
  const Tensor friction = (ionised + exchanged) * u_n - (recombined + exchanged) * u_i;
  const Tensor frictional_heat = 0.5 * exchanged * square(u_i - u_n);

  const Tensor t_i = floored(ion.temperature);
  const Tensor t_e = floored(electron.temperature);
  const Tensor lost = (grid.forward.mask + grid.backward.mask) * ion.density * sqrt(t_e + t_i);
  const Tensor recycled = recycled_fraction * lost;

  const auto diffusion = [&, speed = floored_root(neutral.temperature)](const Tensor& f) {
    return grid.parallel_diffusion(f, neutral_parallel_diffusivity * speed) +
           grid.perpendicular_diffusion(f, neutral_perpendicular_diffusivity * speed);
  };
  return {
      .n_i = ionised - recombined - lost,
      .n_e = ionised - recombined - lost,
      .n_n = diffusion(neutral.density) - ionised + recombined + recycled,
      .p_i = heating + frictional_heat - ion_heat_transmission * lost * t_i,
      .p_e = -ionisation_energy * ionised - recombination_energy * recombined - electron_heat_transmission * lost * t_e,
      .p_n = diffusion(neutral.pressure) - heating + frictional_heat + recycled_energy * recycled,
      .m_i = friction,
      .m_n = -friction,
      .w = vorticity_diffusivity * grid.perpendicular_diffusion(state.w, ones({}, state.w.dtype()))};
}

/// Removes the means, weighted by J, that the scheme takes for the null space. The schemes differ in nothing else.
LinearMap null_space_projection(fci::Scheme scheme, const Tensor& jacobian) {
  const auto total = [scheme](const Tensor& f) {
    return scheme == fci::Scheme::drbx ? sum(f) : sum(sum(f, 2, true), 0, true);
  };
  return [=](const Tensor& f) { return f - total(jacobian * f) / total(jacobian); };
}

}  // namespace

Solution NineField::potential(const State& state) const {
  const Label label("potential");
  const Tensor inertia = state.n_i / square(grid.field_strength);
  const Tensor kappa = boussinesq ? mean(inertia) : inertia;
  const Tensor weights = broadcast_to(grid.jacobian, state.w.shape());
  SolveOptions options{.method = Krylov::conjugate_gradients,
                       .tolerance = tolerance,
                       .max_iterations = max_iterations,
                       .fixed_iterations = fixed_iterations,
                       .weights = weights,
                       .project = null_space_projection(scheme, weights)};
  if (jacobi) {
    const Tensor inverse = stop_gradient(1 / (grid.perpendicular_diagonal(kappa) + potential_screening));
    options.preconditioner.apply = [inverse](const Tensor& residual) { return inverse * residual; };
  }
  const auto matrix = [&](const Tensor& phi) {
    return potential_screening * phi - grid.perpendicular_diffusion(phi, kappa);
  };
  return linear_solve(matrix, state.w, options);
}

NineField::Rates NineField::rates(const State& state, const Tensor& advection) const {
  const Solution phi = potential(state);
  State rate = closures(grid, state);
  // Neutrals do not feel the electric field.
  for (const auto field : {&State::n_i, &State::n_e, &State::p_i, &State::p_e, &State::m_i, &State::w}) {
    rate.*field = rate.*field - astype(advection, phi.x.dtype()) * grid.bracket(phi.x, state.*field);
  }
  return {rate, phi};
}

}  // namespace wholestep::plasma
