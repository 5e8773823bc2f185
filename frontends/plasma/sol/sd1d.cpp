#include "frontends/plasma/sol/sd1d.h"

#include <cmath>
#include <numbers>

#include "frontends/plasma/sol/cells.h"
#include "frontends/plasma/sol/rates.h"

namespace wholestep::plasma::sol {
namespace {

constexpr double sd1d_charge = 1.602176634e-19;
constexpr double sd1d_proton_mass = 1.672621898e-27;
constexpr double electron_mass = 9.10938356e-31;
/// A density below this counts as none.
constexpr double vacuum = 1e-5;

double gyrofrequency(const Sd1d& model) {
  return sd1d_charge * model.unit_field / (model.atomic_mass * sd1d_proton_mass);
}

Tensor inside(const Tensor& guarded) { return slice(guarded, 0, 1, -1); }

/// Its operators take values with a guard cell at each end, except `diffusion`.
struct WideningTube {
  Tensor width;
  /// With guards.
  Tensor area;
  /// The shape of the sources, in 1/m.
  Tensor heated;

  WideningTube(const Sd1d& model, const NamedTensors& p) {
    const Tensor eta = (arange(model.cells + 2, DType::float64) - 0.5) / model.cells;
    const Tensor& d = p["dymin"];
    const Tensor share = p["length_xpt"] / p["length"];
    // The smaller root of (2 - d) eta - (1 - d) eta^2 = share, in a form that also serves d = 1.
    const Tensor x_point = 2 * share / (2 - d + sqrt(square(2 - d) - 4 * (1 - d) * share));
    width = p["length"] / (model.cells * model.unit_length()) * (1 + (1 - d) * (1 - 2 * inside(eta)));
    area = 1 + (p["area_expansion"] - 1) * maximum(eta - x_point, 0) / (1 - x_point);
    heated = where(inside(eta) < x_point, 1 / p["length_xpt"], 0);
  }

  [[nodiscard]] Tensor volume() const { return inside(area) * width; }
  [[nodiscard]] Tensor divergence(const Tensor& flux) const { return diff(between(area) * flux) / volume(); }
  [[nodiscard]] Tensor gradient(const Tensor& f) const { return diff(between(f)) / width; }

  /// The coefficient is on the inner faces.
  [[nodiscard]] Tensor diffusion(const Tensor& coefficient, const Tensor& f) const {
    return divergence(pad(coefficient * diff(f) / between(width), 0, 1, 1));
  }

  /// Simpson's rule.
  [[nodiscard]] Tensor average(const Tensor& centres, const Tensor& faces) const {
    return (2 * centres + between(between(area) * faces) / inside(area)) / 3;
  }
};

/// On either side of each face, by minmod slopes.
std::pair<Tensor, Tensor> minmod_sides(const Tensor& f) {
  const Tensor a = before(diff(f));
  const Tensor b = after(diff(f));
  const Tensor half_slope = pad(where(a * b > 0, 0.5 * where(abs(a) < abs(b), a, b), 0), 0, 1, 1);
  return {before(f + half_slope), after(f - half_slope)};
}

Tensor split_flux(const Tensor& f, const Tensor& velocity, const Tensor& sound_speed) {
  const auto [left, right] = minmod_sides(f);
  const Tensor v = between(velocity);
  const Tensor a = maximum(before(sound_speed), after(sound_speed));
  return where(v > a, left * v, where(v < -a, right * v, 0.5 * (left * (v + a) + right * (v - a))));
}

Tensor upwind_flux(const Tensor& f, const Tensor& velocity) {
  const auto [left, right] = minmod_sides(f);
  const Tensor v = between(velocity);
  return v * where(v >= 0, left, right);
}

/// One species, with its guards.
struct Species {
  Tensor density;
  Tensor momentum;
  Tensor pressure;
  Tensor velocity;
  Tensor temperature;
};

Tensor copied_outwards(const Tensor& f) { return with_ends(cell(f, 0), f, cell(f, -1)); }

Species guarded_plasma(const Tensors& state) {
  const Tensor n = maximum(state[0], 1e-10);
  const Tensor p = maximum(state[2], 1e-10);
  const Tensor& m = state[1];
  const Tensor v = m / n;
  const Tensor temperature = p / (2 * n);
  const auto on_target = [](const Tensor& f) { return maximum(0.5 * (3 * cell(f, -1) - cell(f, -2)), 0); };
  const auto through = [&](const Tensor& f) { return with_ends(cell(f, 0), f, 2 * on_target(f) - cell(f, -1)); };
  const Tensor outflow = maximum(sqrt(2 * cell(temperature, -1)), cell(v, -1));
  return {through(n), with_ends(-cell(m, 0), m, on_target(n) * outflow), through(p),
          with_ends(-cell(v, 0), v, 2 * outflow - cell(v, -1)), copied_outwards(temperature)};
}

Species guarded_atoms(const Tensors& state) {
  const Tensor g = maximum(state[3], 1e-10);
  const Tensor& w = state[4];
  const Tensor& q = state[5];
  const Tensor u = w / maximum(g, vacuum);
  const Tensor temperature = maximum(q / maximum(g, vacuum), 1e-12);
  const Tensor beyond = 2 * cell(g, -1) - cell(g, -2);
  return {with_ends(cell(g, 0), g, beyond), with_ends(cell(w, 0), w, -cell(w, -1)),
          with_ends(cell(q, 0), q, cell(temperature, -1) * beyond), with_ends(-cell(u, 0), u, -cell(u, -1)),
          copied_outwards(temperature)};
}

/// The plasma gains the first, and loses the others. The atoms receive all but the radiation.
struct Transfers {
  Tensor particles;
  Tensor momentum;
  Tensor energy;
  Tensor radiation;
};

class Sd1dState {
 public:
  Sd1dState(const Sd1d& model, const Tensors& state, const NamedTensors& parameters)
      : model_(model),
        p_(parameters),
        tube_(model, parameters),
        ions_(guarded_plasma(state)),
        atoms_(guarded_atoms(state)),
        per_rate_(model.unit_density / gyrofrequency(model)) {}

  [[nodiscard]] Tensors rates(const Tensor& multiplier) const {
    const Transfers transfers = averaged_transfers();
    Tensors all = plasma_rates(transfers, multiplier);
    for (const Tensor& rate : atom_rates(transfers)) all.push_back(rate);
    return all;
  }

  [[nodiscard]] NamedTensors diagnostics(const Tensor& multiplier) const {
    const Tensors change = rates(multiplier);
    const Tensor temperature = cell(ions_.temperature, -2);
    const Tensor flux = target_flux();
    const double unit_speed = model_.unit_length() * gyrofrequency(model_);
    return {{"target_temperature_ev", model_.unit_temperature * temperature},
            {"target_ion_flux_area", model_.unit_density * unit_speed * flux},
            {"target_density", model_.unit_density * cell(ions_.density, -2)},
            {"target_mach", cell(ions_.velocity, -2) / sqrt(2 * temperature)},
            {"upstream_temperature_ev", model_.unit_temperature * cell(ions_.temperature, 1)},
            {"particle_imbalance", sum(tube_.volume() * (change[0] + change[3])) / flux},
            {"power_imbalance", 1.5 * sum(tube_.volume() * (change[2] + change[5])) / sum(tube_.volume() * heating())}};
  }

 private:
  [[nodiscard]] static Tensor on_target(const Tensor& f) { return 0.5 * (cell(f, -1) + cell(f, -2)); }

  [[nodiscard]] Tensor target_flux() const {
    return on_target(ions_.density) * on_target(ions_.velocity) * on_target(tube_.area);
  }

  /// The rate at which the last cell loses ions, and zero in the others.
  [[nodiscard]] Tensor sheath_loss() const {
    return where(is_cell(tube_.width, -1), target_flux() / tube_.volume(), 0);
  }

  [[nodiscard]] Tensor heating() const {
    return tube_.heated * p_["power_flux"] /
           (sd1d_charge * model_.unit_density * model_.unit_temperature * gyrofrequency(model_));
  }

  [[nodiscard]] Transfers transfers_at(Tensor (*place)(const Tensor&)) const {
    const Tensor n = place(ions_.density);
    const Tensor t = place(ions_.temperature);
    const Tensor v = place(ions_.velocity);
    const Tensor theta = place(atoms_.temperature);
    const Tensor u = place(atoms_.velocity);
    const Tensor meetings = per_rate_ * n * place(maximum(atoms_.density, 0));
    const Tensor electron_volts = model_.unit_temperature * t;
    const Tensor i = meetings * sd1d_rates::ionisation(electron_volts);
    const Tensor x = model_.charge_exchange ? meetings * sd1d_rates::charge_exchange(electron_volts) : zeros_like(n);
    const Tensor r = model_.recombination
                         ? per_rate_ * square(n) * sd1d_rates::recombination(electron_volts, model_.unit_density * n)
                         : zeros_like(n);
    return {i - r, (v - u) * x + v * r - u * i, 1.5 * ((t - theta) * x + t * r - theta * i),
            p_["ionisation_energy"] / model_.unit_temperature * i + (1.09 * t - 13.6 / model_.unit_temperature) * r};
  }

  [[nodiscard]] Transfers averaged_transfers() const {
    const Label label("reactions");
    return tree_map(std::bind_front(&WideningTube::average, tube_), transfers_at(inside), transfers_at(between));
  }

  /// With the conductivity of the hotter cell on each face.
  [[nodiscard]] Tensor conduction() const {
    const double coulomb_logarithm =
        6.6 - 0.5 * std::log(model_.unit_density / 1e20) + 1.5 * std::log(model_.unit_temperature);
    const double scale = 1.6 * model_.atomic_mass * sd1d_proton_mass / electron_mass *
                         std::pow(model_.unit_temperature, 1.5) / (2.91e-12 * coulomb_logarithm * per_rate_);
    const Tensor t = inside(ions_.temperature);
    const Tensor conductivity = 2 * scale * square(t) * sqrt(t);
    return tube_.diffusion(maximum(before(conductivity), after(conductivity)), t);
  }

  [[nodiscard]] Tensors plasma_rates(const Transfers& transfers, const Tensor& multiplier) const {
    const auto& [n, m, p, v, t] = ions_;
    const Tensor sound_speed = sqrt(2 * t);
    Tensor momentum_flux = split_flux(m, v, sound_speed);
    if (model_.momentum_flux_on_face)
      momentum_flux = where(is_cell(momentum_flux, -1), on_target(n) * square(on_target(v)), momentum_flux);
    const Tensor source =
        multiplier * tube_.heated * p_["particle_flux"] / (model_.unit_density * gyrofrequency(model_));
    const Tensor power = conduction() - inside(p) * tube_.gradient(v) - transfers.radiation - transfers.energy +
                         heating() - (p_["sheath_gamma"] - 6) * inside(t) * sheath_loss();
    const Tensors change{source + transfers.particles - tube_.divergence(split_flux(n, v, sound_speed)),
                         -tube_.divergence(momentum_flux) - tube_.gradient(p) - transfers.momentum,
                         2.0 / 3 * power - tube_.divergence(split_flux(p, v, sound_speed))};
    const Tensor is_drained = (inside(n) < vacuum) & (change[0] < 0);
    return tree_map([&](const Tensor& rate) { return where(is_drained, 0, rate); }, change);
  }

  [[nodiscard]] Tensor atom_diffusivity() const {
    constexpr double bohr_radius = 5.29e-11;
    const double per_density = std::numbers::pi * bohr_radius * bohr_radius * model_.unit_density;
    const Tensor free_path =
        minimum(1 / (per_density * maximum(inside(atoms_.density), vacuum)), p_["max_mean_free_path"]);
    const Tensor speed_squared =
        maximum(inside(atoms_.temperature), p_["neutral_temperature_floor"] / model_.unit_temperature);
    const Tensor electron_volts = model_.unit_temperature * inside(ions_.temperature);
    const Tensor rate = sd1d_rates::charge_exchange(electron_volts) + sd1d_rates::ionisation(electron_volts);
    return p_["neutral_diffusion"] * speed_squared /
           (per_rate_ * maximum(inside(ions_.density), vacuum) * rate +
            sqrt(speed_squared) * model_.unit_length() / free_path);
  }

  [[nodiscard]] Tensors atom_rates(const Transfers& transfers) const {
    const auto& [g, w, q, u, theta] = atoms_;
    const Tensor diffusivity = atom_diffusivity();
    const Tensor log_pressure = log(maximum(inside(q), 1e-7));
    const auto transport = [&](const Tensor& f) {
      return tube_.diffusion(between(diffusivity * inside(f)), log_pressure) -
             tube_.divergence(upwind_flux(f, atoms_.velocity));
    };
    const Tensor power = tube_.diffusion(between(diffusivity * maximum(inside(g), vacuum)), inside(theta)) -
                         inside(q) * tube_.gradient(u) + transfers.energy;
    const Tensor relaxing = -0.01 * inside(q - ions_.temperature * g);
    const Tensor recycled = p_["recycling_fraction"] * sheath_loss();
    return {transport(g) - transfers.particles + recycled, transport(w) - tube_.gradient(q) + transfers.momentum,
            where(inside(g) < vacuum, relaxing, transport(q) + 2.0 / 3 * power) +
                recycled * p_["recycled_temperature"] / model_.unit_temperature};
  }

  Sd1d model_;
  NamedTensors p_;
  WideningTube tube_;
  Species ions_;
  Species atoms_;
  /// From m^3/s to the model's units.
  double per_rate_;
};

}  // namespace

std::vector<Field> Sd1d::fields() {
  return {{"ion_density"},     {"ion_momentum"},     {"plasma_pressure"},
          {"neutral_density"}, {"neutral_momentum"}, {"neutral_pressure"}};
}

std::vector<Parameter> Sd1d::parameters() {
  return {{"length", 30, Sign::positive},
          {"length_xpt", 10, Sign::positive},
          {"area_expansion", 2, Sign::positive},
          {"dymin", 0.1, Sign::positive},
          {"upstream_density", 3e19, Sign::positive},
          {"power_flux", 5e7, Sign::positive},
          {"particle_flux", 4e23, Sign::positive},
          {"ionisation_energy", 13.6, Sign::not_negative},
          {"recycling_fraction", 0.99, Sign::not_negative},
          {"neutral_diffusion", 10, Sign::not_negative},
          {"neutral_temperature_floor", 0.5, Sign::not_negative},
          {"recycled_temperature", 3.5, Sign::not_negative},
          {"max_mean_free_path", 0.1, Sign::positive},
          {"sheath_gamma", 6, Sign::not_negative}};
}

std::vector<Quantity> Sd1d::diagnostics() {
  return {{"target_temperature_ev"},   {"target_ion_flux_area"}, {"target_density"}, {"target_mach"},
          {"upstream_temperature_ev"}, {"particle_imbalance"},   {"power_imbalance"}};
}

double Sd1d::unit_length() const {
  return std::sqrt(sd1d_charge * unit_temperature / (atomic_mass * sd1d_proton_mass)) / gyrofrequency(*this);
}

Tensors Sd1d::rates(const Tensors& state, const Tensor& multiplier, const NamedTensors& parameters) const {
  return Sd1dState(*this, state, parameters).rates(multiplier);
}

NamedTensors Sd1d::diagnose(const Tensors& state, const Tensor& multiplier, const NamedTensors& parameters) const {
  return Sd1dState(*this, state, parameters).diagnostics(multiplier);
}

Tensors Sd1d::start(const NamedTensors& parameters) const {
  constexpr double hottest = 60;
  constexpr double coldest = 20;
  const Tensor eta = arange(cells + 1, DType::float64) / cells;
  const Tensor along = between(eta * (2 - parameters["dymin"] - (1 - parameters["dymin"]) * eta));
  const Tensor electron_volts = pow(std::pow(hottest, 3.5) * (1 - along) + std::pow(coldest, 3.5) * along, 1 / 3.5);
  const Tensor t = electron_volts / unit_temperature;
  const Tensor n = parameters["upstream_density"] / unit_density * hottest / electron_volts * (1 - pow(along, 4) / 2);
  const Tensor g = cell(n, -1) * exp(-parameters["length"] * (1 - along) / 0.3) + 1e-6;
  return {n,
          n * sqrt(2 * t) * square(along),
          2 * n * t,
          g,
          zeros_like(g),
          g * parameters["recycled_temperature"] / unit_temperature};
}

}  // namespace wholestep::plasma::sol
