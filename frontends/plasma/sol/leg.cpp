#include "frontends/plasma/sol/leg.h"

#include <cmath>

#include "frontends/plasma/sol/cells.h"
#include "frontends/plasma/sol/flow.h"
#include "frontends/plasma/sol/rates.h"

namespace wholestep::plasma::sol {
namespace {

// The model's units, in SI.
constexpr double electron_volt = 1.602176634e-19;
constexpr double unit_density = 1e19;
constexpr double unit_time = 1e-3;
constexpr double unit_power_flux = unit_density * electron_volt / unit_time;
constexpr double megawatts = unit_power_flux / 1e6;
constexpr double proton_in_units = 1.67262192369e-27 / (electron_volt * unit_time * unit_time);

/// The leg at one moment.
class LegState {
 public:
  LegState(const Leg& leg, const NamedTensors& at)
      : at_(at),
        faces_(-at["length"] / std::sinh(leg.packing) *
               sinh(leg.packing * (1 - arange(leg.cells + 1, at["length"].dtype()) / leg.cells))),
        flow_{at["density"], at["velocity"], at["temperature"], proton_in_units * at["ion_mass"]},
        sheath_(at_sheath(flow_.in_cell(-1), sqrt(at["bohm_index"]) * flow_.in_cell(-1).sound_speed())),
        inner_(inner_fluxes(flow_)),
        ionising_(frequency(amjuel::ionisation(flow_.temperature, unit_density * flow_.density))),
        exchanging_(frequency(amjuel::charge_exchange(flow_.temperature / at["ion_mass"]))),
        recombined_(at["recombination"] * flow_.density *
                    frequency(amjuel::recombination(flow_.temperature, unit_density * flow_.density))),
        balances_power_(leg.balances_power) {}

  [[nodiscard]] NamedTensors rates() const {
    const auto& [n, v, temperature, mass] = flow_;
    const Fluxes first = carried_by(inlet());
    const Fluxes last = carried_by(sheath_);
    const Tensor born = ionised() - recombined_;
    const Tensor filling = born - divergence(first.particles, inner_.particles, last.particles);
    const Tensor drag = v * (at_["friction"] * exchanging_ * at_["neutrals"] + recombined_);
    const Tensor force = -drag - divergence(first.momentum, inner_.momentum, last.momentum);
    NamedTensors rates{{"density", filling},
                       {"velocity", (force - v * filling) / n},
                       {"neutrals", -born - divergence(0.0, neutral_flux(), -at_["recycling"] * last.particles)}};
    if (!balances_power_) return rates;
    const Tensor power =
        -losses() - divergence(at_["power_flux"] / megawatts, inner_.energy + conduction(), sheath_power());
    const Tensor heating = power - mass * v * (force - 0.5 * v * filling);
    return rates.with({{"temperature", (heating / 3 - temperature * filling) / n}});
  }

  [[nodiscard]] NamedTensors diagnostics() const {
    const Fluxes first = carried_by(inlet());
    const Fluxes last = carried_by(sheath_);
    NamedTensors found{{"target_flux", last.particles},
                       {"target_density", sheath_.density},
                       {"pressure_ratio", last.momentum / first.momentum},
                       {"ionised", integral(ionised())},
                       {"recombined", integral(recombined_)},
                       {"particle_balance", first.particles / last.particles - (1 - at_["recycling"])}};
    if (!balances_power_) return found;
    const Tensor target_power = megawatts * sheath_power();
    const Tensor volume_power = megawatts * integral(losses());
    return found.with({{"target_temperature", sheath_.temperature},
                       {"upstream_temperature", inlet().temperature},
                       {"target_power", target_power},
                       {"volume_power", volume_power},
                       {"power_balance", 1 - (target_power + volume_power) / at_["power_flux"]}});
  }

  [[nodiscard]] NamedTensors derived_fields() const {
    return {{"position", at_["length"] + between(faces_)},
            {"distance", -between(faces_)},
            {"mach", flow_.velocity / flow_.sound_speed()}};
  }

 private:
  /// At which an atom meets the plasma.
  [[nodiscard]] Tensor frequency(const Tensor& rate) const { return unit_density * unit_time * rate * flow_.density; }
  [[nodiscard]] Tensor ionised() const { return ionising_ * at_["neutrals"]; }
  [[nodiscard]] Tensor integral(const Tensor& f) const { return sum(f * diff(faces_)); }
  [[nodiscard]] Tensor slope(const Tensor& f) const { return diff(f) / diff(between(faces_)); }

  [[nodiscard]] Tensor divergence(const Tensor& first, const Tensor& inner, const Tensor& last) const {
    return diff(with_ends(first, inner, last)) / diff(faces_);
  }

  /// The upstream density, with the velocity that the sound wave which leaves the leg gives it.
  [[nodiscard]] Flow inlet() const {
    const Flow first = flow_.in_cell(0);
    const Tensor& density = at_["upstream_density"];
    const Tensor temperature = balances_power_ ? upstream_of(first.temperature) : first.temperature;
    const Tensor compression = log(density * temperature / (first.density * first.temperature));
    return {density, first.velocity + first.sound_speed() * compression, temperature, first.mass};
  }

  /// The temperature that would conduct the whole power to the centre of the first cell.
  [[nodiscard]] Tensor upstream_of(const Tensor& first) const {
    const Tensor rise = 3.5e6 * at_["power_flux"] * cell(diff(faces_), 0) / (2 * at_["conductivity"]);
    return pow(pow(first, 3.5) + rise, 1 / 3.5);
  }

  /// Charge exchange gives the atoms the temperature of the ions, and their pressure drives them through those.
  [[nodiscard]] Tensor neutral_flux() const {
    return -at_["neutral_diffusion"] * slope(at_["neutrals"] * flow_.temperature) /
           (flow_.mass * between(exchanging_ + ionising_));
  }

  /// As a difference of T^(7/2), which is exact where the flux is uniform.
  [[nodiscard]] Tensor conduction() const {
    return -at_["conductivity"] / (3.5 * unit_power_flux) * slope(pow(flow_.temperature, 3) * sqrt(flow_.temperature));
  }

  /// The transmission is the whole at Mach 1. A faster flow adds its further kinetic energy.
  [[nodiscard]] Tensor sheath_power() const {
    const auto& [n, v, temperature, mass] = sheath_;
    return n * v * ((at_["sheath_transmission"] - 1) * temperature + 0.5 * mass * square(v));
  }

  /// What the electrons spend on the atoms, and what each ion that recombines takes with it.
  [[nodiscard]] Tensor losses() const {
    const auto& [n, v, temperature, mass] = flow_;
    const Tensor of_atoms = at_["neutrals"] * frequency(amjuel::ionisation_cooling(temperature, unit_density * n));
    const Tensor of_ions = n * frequency(amjuel::recombination_cooling(temperature, unit_density * n));
    return at_["radiation"] * (of_atoms + at_["recombination"] * of_ions) +
           recombined_ * (1.5 * temperature + 0.5 * mass * square(v));
  }

  NamedTensors at_;
  /// From the target, where the cells are smallest.
  Tensor faces_;
  Flow flow_;
  Flow sheath_;
  Fluxes inner_;
  /// These two are for each atom, and the third for each volume.
  Tensor ionising_;
  Tensor exchanging_;
  Tensor recombined_;
  bool balances_power_;
};

void add_power_balance(System& system) {
  system.parameters.insert(system.parameters.end(), {{"power_flux", 30, Sign::positive},
                                                     {"conductivity", 2000, Sign::positive},
                                                     {"sheath_transmission", 7, Sign::positive},
                                                     {"radiation", 1, Sign::not_negative}});
  system.diagnostics.insert(system.diagnostics.end(), {{"target_temperature", "target temperature (eV)"},
                                                       {"upstream_temperature", "upstream temperature (eV)"},
                                                       {"target_power", "power to the target (MW/m^2)"},
                                                       {"volume_power", "power lost on the way (MW/m^2)"},
                                                       {"power_balance", "power balance"}});
}

}  // namespace

System Leg::system() const {
  System system{.title = balances_power ? "Detachment" : "Recycling", .domain = Domain({{"x", cells, 1, 0, 0.5}})};
  system.fields = {{"density", "density (1e19/m^3)", 1, /*positive=*/true},
                   {"velocity", "velocity (km/s)"},
                   {"temperature", "temperature (eV)", 30, /*positive=*/true, /*evolves=*/balances_power},
                   {"neutrals", "atoms (1e19/m^3)"}};
  system.parameters = {{"upstream_density", 2, Sign::positive},  {"length", 30, Sign::positive},
                       {"ion_mass", 2, Sign::positive},          {"recycling", 0.99, Sign::not_negative},
                       {"neutral_diffusion", 8, Sign::positive}, {"bohm_index", 1, Sign::positive},
                       {"friction", 1, Sign::not_negative},      {"recombination", 1, Sign::not_negative}};
  system.diagnostics = {{"target_flux", "target flux (1e22/m^2/s)"},  {"target_density", "target density (1e19/m^3)"},
                        {"pressure_ratio", "pressure ratio"},         {"ionised", "ionisation (1e22/m^2/s)"},
                        {"recombined", "recombination (1e22/m^2/s)"}, {"particle_balance", "particle balance"}};
  if (balances_power) add_power_balance(system);
  system.derived_fields = {
      {"position", "position (m)"}, {"mach", "Mach number"}, {"distance", "distance to the target (m)"}};
  system.reals_per_cell = 2000;
  system.equations = [leg = *this](const RunConstants& /*run*/) {
    Equations equations{.rates = [=](const NamedTensors& at) { return LegState(leg, at).rates(); },
                        .diagnostics = [=](const NamedTensors& at) { return LegState(leg, at).diagnostics(); },
                        .derived_fields = [=](const NamedTensors& at) { return LegState(leg, at).derived_fields(); }};
    std::vector<std::string> evolving{"density", "velocity", "temperature", "neutrals"};
    if (!leg.balances_power) std::erase(evolving, "temperature");
    equations.precondition = banded_inverse(equations.rates, evolving);
    return equations;
  };
  return system;
}

}  // namespace wholestep::plasma::sol
