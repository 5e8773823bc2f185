#include "frontends/cli/models/hasegawa_wakatani.h"

#include "frontends/plasma/hasegawa_wakatani.h"

namespace wholestep::cli {
namespace {

using Physics = plasma::HasegawaWakatani;

/// Far beyond what is used, and low enough for k^2p to stay within float64 on any sensible grid.
constexpr int max_viscosity_order = 16;
/// The peak resident memory of a run at 2048 x 2048 is 29 reals a cell, in either precision.
constexpr int reals_per_cell = 30;

Physics::State as_state(const Tensors& tensors) { return {tensors.at(0), tensors.at(1)}; }
Physics::Parameters as_parameters(const Tensors& values) {
  return {values.at(0), values.at(1), values.at(2), values.at(3)};
}
Tensors as_list(const Physics::State& state) { return {state.vorticity, state.density}; }

class DriftWaveEquations final : public Equations {
 public:
  explicit DriftWaveEquations(Physics physics) : physics_(std::move(physics)) {}

  [[nodiscard]] Tensors to_state(const Tensors& fields) const override {
    return as_list(physics_.to_spectral(as_state(fields)));
  }

  [[nodiscard]] Tensors to_fields(const Tensors& state) const override {
    return as_list(physics_.to_real(as_state(state)));
  }

  [[nodiscard]] Tensors step(const Tensors& state, const Tensors& parameters, const Tensor& dt) const override {
    const auto rates = [&](const Physics::State& at) { return physics_.rates(at, as_parameters(parameters)); };
    return as_list(rk4(rates, as_state(state), dt));
  }

  [[nodiscard]] Tensors diagnostics(const Tensors& state, const Tensors& parameters) const override {
    const Physics::Diagnostics means = physics_.diagnostics(as_state(state), as_parameters(parameters));
    return {means.flux, means.resistive_loss, means.energy, means.enstrophy, means.mean_square};
  }

 private:
  Physics physics_;
};

std::vector<Parameter> parameters() {
  const Physics::Parameters defaults;
  return {{"alpha", defaults.alpha.item()},
          {"kappa", defaults.kappa.item()},
          {"nu", defaults.nu.item()},
          {"mu", defaults.mu.item()}};
}

}  // namespace

Model read_hasegawa_wakatani(Config& deck) {
  const bool modified = deck["model"]["modified"].defaults_to(false).boolean();
  const int order = deck["model"]["viscosity_order"].defaults_to(2).integer(1, max_viscosity_order);
  const Key mesh = deck["mesh"];
  const Shape shape{mesh["nx"].integer(1), mesh["ny"].integer(1)};
  const std::vector<double> lengths{mesh["lx"].positive_real(), mesh["ly"].positive_real()};

  const auto make_equations = [=](const Onset& onset) {
    return std::make_shared<const DriftWaveEquations>(
        Physics{.grid = SpectralGrid(shape, lengths, onset.precision), .modified = modified, .viscosity_order = order});
  };
  return {.title = modified ? "Modified Hasegawa-Wakatani" : "Hasegawa-Wakatani",
          .axes = {{"x", shape[0], lengths[0]}, {"y", shape[1], lengths[1]}},
          .cutting = {{"x"}, "each rank transforms whole rows along y"},
          .fields = {{"vorticity", "vorticity"}, {"density", "density"}},
          .parameters = parameters(),
          .diagnostics = {{"flux", "particle flux"},
                          {"resistive_loss", "resistive loss"},
                          {"energy", "energy"},
                          {"enstrophy", "enstrophy"},
                          {"mean_square", "mean square"}},
          .reals_per_cell = reals_per_cell,
          .make_equations = make_equations,
          .was_corrected = [modified](const std::vector<double>& /*parameters*/) { return modified; }};
}

}  // namespace wholestep::cli
