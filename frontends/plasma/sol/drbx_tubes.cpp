#include "frontends/plasma/sol/drbx_tubes.h"

#include <cmath>

#include "frontends/plasma/sol/cells.h"
#include "frontends/plasma/sol/rates.h"

namespace wholestep::plasma::sol {
namespace {

/// Rusanov's, on the faces between cells.
Tensor first_order_flux(const Tensor& flux, const Tensor& held, const Tensor& speed) {
  return between(flux) - 0.5 * maximum(before(speed), after(speed)) * diff(held);
}

Tensor tube_source(const DrbxFluxTube& tube, const NamedTensors& at) {
  const Tensor offset = (arange(tube.cells, DType::float64) + 0.5) * (tube.length / tube.cells) - tube.length / 2;
  return at["source_amplitude"] * exp(-square(offset / at["source_width"]));
}

NamedTensors tube_rates(const DrbxFluxTube& tube, const NamedTensors& at) {
  const Tensor n = maximum(at["density"], tube.density_floor);
  const Tensor& m = at["momentum"];
  const Tensor& c = at["sound_speed"];
  const Tensor v = m / n;
  const Tensor first = minimum(cell(v, 0), -c);
  const Tensor last = maximum(cell(v, -1), c);
  const Tensor particles = with_ends(cell(n, 0) * first, first_order_flux(m, n, abs(v) + c), cell(n, -1) * last);
  const Tensor momentum =
      with_ends(cell(n, 0) * (square(first) + square(c)), first_order_flux(m * v + square(c) * n, m, abs(v) + c),
                cell(n, -1) * (square(last) + square(c)));
  const double per_width = tube.cells / tube.length;
  return {{"density", tube_source(tube, at) - per_width * diff(particles)}, {"momentum", -per_width * diff(momentum)}};
}

NamedTensors tube_fields(const DrbxFluxTube& tube, const NamedTensors& at) {
  const Tensor& n = at["density"];
  const Tensor electrons = maximum(at["electron_temperature"], tube.sheath_temperature_floor);
  const Tensor ions = maximum(at["ion_temperature"], tube.sheath_temperature_floor);
  const Tensor bohm_flux = maximum(n, tube.sheath_density_floor) * sqrt((electrons + ions) / at["ion_mass"]);
  const Tensor loss = where(is_cell(n, 0) | is_cell(n, -1), bohm_flux, 0);
  return {{"mach", at["momentum"] / (n * at["sound_speed"])},
          {"source", tube_source(tube, at)},
          {"ion_particle_loss", loss},
          {"target_heat_load",
           loss * (at["electron_sheath_transmission"] * electrons + at["ion_sheath_transmission"] * ions)},
          {"recycled_particle_source", at["recycling_fraction"] * loss}};
}

NamedTensors tube_diagnostics(const DrbxFluxTube& tube, const NamedTensors& at) {
  const NamedTensors fields = tube_fields(tube, at);
  return {{"target_mach", cell(fields["mach"], -1)},
          {"n_target_over_upstream", cell(at["density"], -1) / cell(at["density"], tube.cells / 2)},
          {"particle_loss", sum(fields["ion_particle_loss"])},
          {"heat_load", sum(fields["target_heat_load"])}};
}

Tensor recycling_sound_speed(const NamedTensors& at) { return sqrt(2 * at["temperature"] / at["ion_mass"]); }

Tensor recycling_mach(const NamedTensors& at) {
  return at["ion_momentum"] / (at["ion_mass"] * at["ion_density"] * recycling_sound_speed(at));
}

/// The density and the momentum after a step of Euler's.
std::pair<Tensor, Tensor> transported(const DrbxRecycling& model, const NamedTensors& at, const Tensor& dt) {
  const Tensor n = maximum(at["ion_density"], model.density_floor);
  const Tensor& m = at["ion_momentum"];
  const Tensor p = 2 * n * at["temperature"];
  const Tensor v = m / (at["ion_mass"] * n);
  const Tensor c = recycling_sound_speed(at);
  const Tensor outflow = cell(maximum(v, c), -1);
  const Tensor particles = with_ends(0.0, first_order_flux(n * v, n, abs(v) + c), cell(n, -1) * outflow);
  const Tensor momentum = with_ends(cell(p, 0), first_order_flux(m * v + p, m, abs(v) + c),
                                    at["ion_mass"] * cell(n, -1) * square(outflow) + cell(p, -1));
  return {maximum(n - dt * model.cells * diff(particles), model.density_floor), m - dt * model.cells * diff(momentum)};
}

/// By backward Euler, with no flux at the ends.
Tensor diffused(const Tensor& atoms, const NamedTensors& at, const Tensor& dt) {
  const std::int64_t cells = atoms.size();
  const Tensor diffusivity = at["neutral_diffusion"] * at["neutral_temperature"] / (0.05 * at["ion_mass"]);
  const Tensor coupling = pad(broadcast_to(dt * diffusivity * cells * cells, {cells - 1}), 0, 1, 1);
  return solve_tridiagonal(-before(coupling), 1 + before(coupling) + after(coupling), -after(coupling), atoms);
}

NamedTensors recycling_step(const DrbxRecycling& model, const NamedTensors& at, const Tensor& dt) {
  const auto [n, m] = transported(model, at, dt);
  const double unit_speed = std::sqrt(1.602176634e-19 * model.unit_temperature / 1.67262192369e-27);
  const Tensor per_step = dt * model.unit_density * at["parallel_length"] / unit_speed;
  const Tensor electron_volts = model.unit_temperature * at["temperature"];
  const Tensor ionising = per_step * n * amjuel::ionisation(electron_volts, model.unit_density * n);
  const Tensor recombining = per_step * n * amjuel::recombination(electron_volts, model.unit_density * n);
  const Tensor& g = at["neutral_density"];
  const Tensor exchanging = per_step * g * amjuel::charge_exchange(electron_volts / at["ion_mass"]);
  const Tensor reacted = (n + ionising * (n + g)) / (1 + ionising + recombining);
  const Tensor ions = maximum(reacted, model.density_floor);
  // At the speed of sound, though the ions may leave faster.
  const Tensor recycled = dt * model.cells * at["recycling_fraction"] * ions * recycling_sound_speed(at);
  const Tensor atoms = maximum(n + g - reacted, 0) + where(is_cell(g, -1), recycled, 0);
  return {{"ion_density", where(is_cell(n, 0), at["upstream_density"], ions)},
          {"ion_momentum", m / (1 + exchanging + recombining)},
          {"neutral_density", maximum(diffused(atoms, at, dt), 0)}};
}

NamedTensors recycling_diagnostics(const NamedTensors& at) {
  const Tensor& g = at["neutral_density"];
  const Tensor middle = maximum(cell(g, g.size() / 2), 1e-30);
  return {{"target_mach", cell(recycling_mach(at), -1)},
          {"target_ion_flux", cell(at["ion_density"] * recycling_sound_speed(at), -1)},
          {"neutral_cushion_ratio", cell(g, -1) / middle}};
}

}  // namespace

System DrbxFluxTube::system() const {
  System system{.title = "Open flux tube", .domain = Domain({{"z", cells, length, 0, 0.5}})};
  system.fields = {{.name = "density", .default_value = 1, .positive = true}, {"momentum"}};
  system.parameters = {{"sound_speed", 1, Sign::positive},
                       {"source_amplitude", 0.02},
                       {"source_width", 4, Sign::positive},
                       {"recycling_fraction", 0.98, Sign::not_negative},
                       {"electron_sheath_transmission", 5, Sign::not_negative},
                       {"ion_sheath_transmission", 3.5, Sign::not_negative},
                       {"ion_mass", 1, Sign::positive},
                       {"electron_temperature", 0.5, Sign::not_negative},
                       {"ion_temperature", 0.5, Sign::not_negative}};
  system.diagnostics = {{"target_mach"}, {"n_target_over_upstream"}, {"particle_loss"}, {"heat_load"}};
  system.derived_fields = {
      {"mach"}, {"source"}, {"ion_particle_loss"}, {"target_heat_load"}, {"recycled_particle_source"}};
  system.equations = [tube = *this](const RunConstants& /*run*/) {
    const auto floored = [=](const NamedTensors& at, const Tensor& /*dt*/) {
      return NamedTensors{{"density", maximum(at["density"], tube.density_floor)}};
    };
    return Equations{.rates = std::bind_front(tube_rates, tube),
                     .diagnostics = std::bind_front(tube_diagnostics, tube),
                     .derived_fields = std::bind_front(tube_fields, tube),
                     .after_step = floored};
  };
  return system;
}

System DrbxRecycling::system() const {
  System system{.title = "Recycling", .domain = Domain({{"z", cells, 1, 0, 0.5}})};
  system.fields = {{.name = "ion_density", .positive = true},
                   {"ion_momentum"},
                   {"neutral_density"},
                   {.name = "temperature", .positive = true, .evolves = false}};
  system.parameters = {{"parallel_length", 30, Sign::positive},           {"upstream_density", 1, Sign::positive},
                       {"recycling_fraction", 1, Sign::not_negative},     {"neutral_diffusion", 8, Sign::not_negative},
                       {"neutral_temperature", 0.04, Sign::not_negative}, {"ion_mass", 2, Sign::positive}};
  system.diagnostics = {{"target_mach"}, {"target_ion_flux"}, {"neutral_cushion_ratio"}};
  system.derived_fields = {{"mach"}};
  system.equations = [model = *this](const RunConstants& /*run*/) {
    const auto mach = [](const NamedTensors& at) { return NamedTensors{{"mach", recycling_mach(at)}}; };
    return Equations{.diagnostics = recycling_diagnostics,
                     .derived_fields = mach,
                     .exact_step = std::bind_front(recycling_step, model)};
  };
  return system;
}

}  // namespace wholestep::plasma::sol
