#pragma once

#include <fmt/core.h>
#include <wholestep/case.h>
#include <wholestep/wholestep.h>

namespace wholestep::bench {

/// The shipped Hasegawa-Wakatani model as functions of trees, for tests and benchmarks that compile it themselves.
struct DriftWaves {
  /// As Fourier modes, except where a function says otherwise.
  struct State {
    Tensor vorticity;
    Tensor density;
  };

  struct Parameters {
    Tensor alpha = 1.0;
    Tensor kappa = 1.0;
    Tensor nu = 1e-3;
    Tensor mu = 0.0;
  };

  struct Diagnostics {
    Tensor flux;
    Tensor resistive_loss;
    Tensor energy;
    Tensor enstrophy;
    Tensor mean_square;
  };

  SpectralGrid grid;
  bool modified = false;
  int viscosity_order = 2;
  Equations equations = load(Config::from_toml(deck())).system().equations({.precision = grid.dtype()});

  [[nodiscard]] std::string deck() const {
    return fmt::format(
        "model = {{ kind = 'hasegawa-wakatani', modified = {}, viscosity_order = {} }}\n"
        "mesh = {{ nx = {}, ny = {}, lx = {}, ly = {} }}\ntime = {{ dt = 1, steps = 0 }}",
        modified, viscosity_order, grid.shape()[0], grid.shape()[1], grid.lengths()[0], grid.lengths()[1]);
  }

  [[nodiscard]] NamedTensors named(const State& state, const Parameters& parameters) const {
    const auto [alpha, kappa, nu, mu] = tree_map([&](const Tensor& x) { return astype(x, grid.dtype()); }, parameters);
    return {{"vorticity", state.vorticity},
            {"density", state.density},
            {"alpha", alpha},
            {"kappa", kappa},
            {"nu", nu},
            {"mu", mu}};
  }

  [[nodiscard]] State to_spectral(const State& fields) const { return tree_map(equations.from_grid, fields); }
  [[nodiscard]] State to_real(const State& state) const { return tree_map(equations.to_grid, state); }

  [[nodiscard]] State rates(const State& state, const Parameters& parameters) const {
    const NamedTensors found = equations.rates(named(state, parameters));
    return {found["vorticity"], found["density"]};
  }

  [[nodiscard]] State advance(const State& state, const Parameters& parameters, const Tensor& dt,
                              const Tensor& steps) const {
    const auto rhs = [&](const State& at) { return rates(at, parameters); };
    return scan(steps, state, [&](const State& now) { return rk4(rhs, now, dt); });
  }

  [[nodiscard]] Diagnostics diagnostics(const State& state, const Parameters& parameters) const {
    const NamedTensors found = equations.diagnostics(named(state, parameters));
    return {found["flux"], found["resistive_loss"], found["energy"], found["enstrophy"], found["mean_square"]};
  }
};

}  // namespace wholestep::bench
