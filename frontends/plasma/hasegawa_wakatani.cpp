#include "frontends/plasma/hasegawa_wakatani.h"

namespace wholestep::plasma {
namespace {

/// [phi, f] = dphi/dx df/dy - dphi/dy df/dx, for f = zeta and f = n.
///
/// The flow has no divergence, so each is the divergence of a flux. That of zeta needs only the flow itself, as
/// Basdevant found. So there are seven transforms and not eight, and a gradient keeps three fields and not six.
HasegawaWakatani::State brackets(const SpectralGrid& grid, const Tensor& phi, const Tensor& n) {
  const Label label("Poisson bracket");
  const Tensor phi_x = grid.to_real(grid.ddx(phi));
  const Tensor phi_y = grid.to_real(grid.ddy(phi));
  const Tensor density = grid.to_real(n);
  const Tensor k_x = grid.wavenumber(0);
  const Tensor k_y = grid.wavenumber(1);
  return {.vorticity = (square(k_x) - square(k_y)) * grid.to_spectral(phi_x * phi_y) -
                       k_x * k_y * grid.to_spectral(square(phi_x) - square(phi_y)),
          .density = grid.ddy(grid.to_spectral(phi_x * density)) - grid.ddx(grid.to_spectral(phi_y * density))};
}

HasegawaWakatani::Parameters rounded(const HasegawaWakatani::Parameters& parameters, DType dtype) {
  return tree_map([&](const Tensor& value) { return astype(value, dtype); }, parameters);
}

Tensor adiabatic_rate(const HasegawaWakatani& model, const Tensor& alpha) {
  return model.modified ? where(model.grid.wavenumber(1) == 0, 0, alpha) : alpha;
}

Tensor damping_rate(const HasegawaWakatani& model, const Tensor& nu, const Tensor& mu) {
  return nu * pow(model.grid.k_squared(), model.viscosity_order) + mu;
}

Equations::Split split_of(const HasegawaWakatani& model) {
  const auto coupling = [=](const NamedTensors& at) -> Coupling {
    const Tensor potential = model.grid.inverse_laplacian(ones(model.grid.spectral_shape(), model.grid.dtype()));
    const Tensor exchange = adiabatic_rate(model, at["alpha"]);
    const Tensor damping = damping_rate(model, at["nu"], at["mu"]);
    return {{{0, 0}, exchange * potential - damping},
            {{0, 1}, -exchange},
            {{1, 0}, exchange * potential - at["kappa"] * model.grid.ddy(potential)},
            {{1, 1}, -exchange - damping}};
  };
  const auto rest = [grid = model.grid](const NamedTensors& at) -> NamedTensors {
    const auto [vorticity, density] = brackets(grid, grid.inverse_laplacian(at["vorticity"]), at["density"]);
    return {{"vorticity", -vorticity}, {"density", -density}};
  };
  return {.coupling = coupling, .rest = rest};
}

Equations equations_of(const HasegawaWakatani& model) {
  using State = HasegawaWakatani::State;
  using Parameters = HasegawaWakatani::Parameters;
  const auto state = [](const NamedTensors& at) { return State{at["vorticity"], at["density"]}; };
  const auto given = [](const NamedTensors& at) { return Parameters{at["alpha"], at["kappa"], at["nu"], at["mu"]}; };
  const auto from_grid = [=](const Tensor& field) {
    const Label label("fields to modes");
    return model.grid.to_spectral(field);
  };
  const auto to_grid = [=](const Tensor& modes) {
    const Label label("modes to fields");
    return model.grid.to_real(modes);
  };
  const auto rates = [=](const NamedTensors& at) -> NamedTensors {
    const auto [vorticity, density] = model.rates(state(at), given(at));
    return {{"vorticity", vorticity}, {"density", density}};
  };
  const auto diagnostics = [=](const NamedTensors& at) -> NamedTensors {
    const auto [flux, resistive_loss, energy, enstrophy, mean_square] = model.diagnostics(state(at), given(at));
    return {{"flux", flux},
            {"resistive_loss", resistive_loss},
            {"energy", energy},
            {"enstrophy", enstrophy},
            {"mean_square", mean_square}};
  };
  return {
      .from_grid = from_grid, .to_grid = to_grid, .rates = rates, .diagnostics = diagnostics, .split = split_of(model)};
}

}  // namespace

System HasegawaWakatani::system(Domain domain, bool modified, int viscosity_order) {
  domain.whole_axes = {domain.axes.at(1).name};
  domain.why_whole = "each rank transforms whole rows along " + domain.axes[1].name;
  const auto [alpha, kappa, nu, mu] = Parameters();
  return {.title = modified ? "Modified Hasegawa-Wakatani" : "Hasegawa-Wakatani",
          .domain = domain,
          .fields = {{"vorticity"}, {"density"}},
          .parameters = {{"alpha", alpha.item()}, {"kappa", kappa.item()}, {"nu", nu.item()}, {"mu", mu.item()}},
          .diagnostics = {{"flux", "particle flux"},
                          {"resistive_loss", "resistive loss"},
                          {"energy"},
                          {"enstrophy"},
                          {"mean_square", "mean square"}},
          // The peak resident memory of a run at 2048 x 2048 is 29 reals a cell, in either precision.
          .reals_per_cell = 30,
          .equations = [=](const RunConstants& run) {
            return equations_of({domain.spectral_grid(run.precision), modified, viscosity_order});
          }};
}

HasegawaWakatani::State HasegawaWakatani::to_spectral(const State& fields) const {
  const Label label("fields to modes");
  return {grid.to_spectral(fields.vorticity), grid.to_spectral(fields.density)};
}

HasegawaWakatani::State HasegawaWakatani::to_real(const State& state) const {
  const Label label("modes to fields");
  return {grid.to_real(state.vorticity), grid.to_real(state.density)};
}

HasegawaWakatani::State HasegawaWakatani::rates(const State& state, const Parameters& parameters) const {
  const Label label("linear terms");
  const auto& [zeta, n] = state;
  const auto [alpha, kappa, nu, mu] = rounded(parameters, grid.dtype());
  const Tensor phi = grid.inverse_laplacian(zeta);
  const Tensor coupling = adiabatic_rate(*this, alpha) * (phi - n);
  const Tensor damping = damping_rate(*this, nu, mu);
  const State advection = brackets(grid, phi, n);
  return {.vorticity = coupling - advection.vorticity - damping * zeta,
          .density = coupling - advection.density - damping * n - kappa * grid.ddy(phi)};
}

HasegawaWakatani::State HasegawaWakatani::advance(const State& state, const Parameters& parameters, const Tensor& dt,
                                                  const Tensor& steps) const {
  const auto rhs = [&](const State& at) { return rates(at, parameters); };
  return scan(steps, state, [&](const State& now) { return rk4(rhs, now, dt); });
}

HasegawaWakatani::Diagnostics HasegawaWakatani::diagnostics(const State& state, const Parameters& parameters) const {
  const Label label("diagnostics");
  const Tensor potential = grid.inverse_laplacian(state.vorticity);
  const auto [zeta, n] = to_real(state);
  const Tensor phi = grid.to_real(potential);
  const Tensor phi_x = grid.to_real(grid.ddx(potential));
  const Tensor phi_y = grid.to_real(grid.ddy(potential));
  const Tensor coupled = modified ? n - phi - mean(n - phi, 1, true) : n - phi;
  return {.flux = -mean(n * phi_y),
          .resistive_loss = astype(parameters.alpha, grid.dtype()) * mean(square(coupled)),
          .energy = 0.5 * mean(square(n) + square(phi_x) + square(phi_y)),
          .enstrophy = 0.5 * mean(square(n - zeta)),
          .mean_square = mean(square(zeta) + square(n))};
}

}  // namespace wholestep::plasma
