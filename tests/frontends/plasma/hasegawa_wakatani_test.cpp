#include "bench/drift_waves.h"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <numbers>

#include "frontends/io/npz.h"
#include "tests/support/numbers.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

using Model = bench::DriftWaves;
using Complex = std::complex<double>;
constexpr double two_pi = 2 * std::numbers::pi;

/// Fields on the grid, and their diagnostics, after some steps.
auto evolution(const Model& model, const CompileOptions& options = {}) {
  return compile(
      [model](const Model::State& fields, const Model::Parameters& parameters, const Tensor& dt, const Tensor& steps) {
        const Model::State last = model.advance(model.to_spectral(fields), parameters, dt, steps);
        return std::pair{model.to_real(last), model.diagnostics(last, parameters)};
      },
      options);
}

Model::State rates_on_grid(const Model& model, const Model::State& fields, const Model::Parameters& parameters) {
  return compile([&] { return model.to_real(model.rates(model.to_spectral(fields), parameters)); })();
}

Model::State noise(const Shape& shape) {
  return {random_array(DType::float64, shape, 1), random_array(DType::float64, shape, 2)};
}

TEST_CASE("the reference runs of DRBX are reproduced") {
  for (const int n : {32, 35, 48, 64}) {
    CAPTURE(n);
    const auto file = shared_file(fmt::format("reference/spectral/hw_{}.npz", n));
    if (!file) return;
    const auto reference = io::read_npz(*file).arrays;
    const auto check_fields = [&](const Model::State& fields, const std::string& suffix, double tolerance) {
      CHECK(relative_error(fields.vorticity, reference.at("vorticity_" + suffix)) < tolerance);
      CHECK(relative_error(fields.density, reference.at("density_" + suffix)) < tolerance);
    };
    const double length = reference.at("length").item();
    const Model model{SpectralGrid({n, n}, {length, length})};
    const Model::Parameters parameters{reference.at("alpha"), reference.at("kappa"), reference.at("nu"),
                                       reference.at("mu")};
    const Model::State start{reference.at("vorticity_0"), reference.at("density_0")};
    const auto evolve = evolution(model);

    check_fields(rates_on_grid(model, start, parameters), "rate", 1e-12);
    check_fields(evolve(start, parameters, reference.at("dt"), 1).first, "1", 1e-11);
    const auto [last, diagnostics] =
        evolve(start, parameters, reference.at("dt"), reference.at("steps").item<std::int64_t>());
    check_fields(last, "end", 1e-11);
    CHECK(relative_error(diagnostics.flux, reference.at("flux_end")) < 1e-11);
    CHECK(relative_error(diagnostics.mean_square, reference.at("objective")) < 1e-11);
  }
}

TEST_CASE("the reference gradients of DRBX are reproduced, in both modes and with any budget") {
  for (const int n : {32, 35, 48, 64}) {
    CAPTURE(n);
    const auto file = shared_file(fmt::format("reference/spectral/hw_{}.npz", n));
    if (!file) return;
    const auto reference = io::read_npz(*file).arrays;
    const double length = reference.at("length").item();
    const Model model{SpectralGrid({n, n}, {length, length})};
    using Inputs = std::pair<Model::Parameters, Model::State>;
    const Inputs inputs{{reference.at("alpha"), reference.at("kappa"), reference.at("nu"), reference.at("mu")},
                        {reference.at("vorticity_0"), reference.at("density_0")}};
    const auto objective = [&](const Inputs& in) {
      const Model::State last = model.advance(model.to_spectral(in.second), in.first, reference.at("dt"),
                                              reference.at("steps").item<std::int64_t>());
      return model.diagnostics(last, in.first).mean_square;
    };
    const auto as_row = [](const Model::Parameters& p) { return stack({p.alpha, p.kappa, p.nu, p.mu}); };

    const auto program = compile(grad(objective));
    const auto [by_parameters, by_fields] = program(inputs);
    CHECK(relative_error(as_row(by_parameters), reference.at("d_objective_d_parameters")) < 1e-10);
    CHECK(relative_error(by_fields.vorticity, reference.at("d_objective_d_vorticity_0")) < 1e-10);
    CHECK(relative_error(by_fields.density, reference.at("d_objective_d_density_0")) < 1e-10);

    const auto of_parameters = [&](const Model::Parameters& p) { return objective({p, inputs.second}); };
    CHECK(relative_error(as_row(compile(jacfwd(of_parameters))(inputs.first)), as_row(by_parameters)) < 1e-12);

    const std::int64_t budget = 4 * program.report().reversals.at(0).step_bytes;
    const Inputs tight = compile(grad(objective), {.threads = 3, .checkpoint_bytes = budget})(inputs);
    CHECK((as_row(tight.first).array() == as_row(by_parameters).array()));
    CHECK((tight.second.vorticity.array() == by_fields.vorticity.array()));
  }
}

TEST_CASE("a single mode grows at the eigenvalue of the drift matrix, with the diagnostics that it should have") {
  const double alpha = 0.7;
  const double kappa = 1.3;
  const double nu = 2e-3;
  const double mu = 0.02;
  const double kx = -0.5;
  const double ky = 1.2;
  const double k2 = kx * kx + ky * ky;
  // On (phi, n) the matrix is [[-alpha / k2, alpha / k2], [alpha - i kappa ky, -alpha]], less the damping.
  const double half_trace = -0.5 * (alpha / k2 + alpha);
  const Complex undamped = half_trace + std::sqrt(half_trace * half_trace - Complex(0, kappa * ky * alpha / k2));
  const Complex density = 1.0 + undamped * k2 / alpha;
  const Complex growth = undamped - nu * std::pow(k2, 3) - mu;
  REQUIRE(growth.real() > 0.05);

  for (const DType dtype : {DType::float64, DType::float32}) {
    const Model model{.grid = SpectralGrid({15, 22}, {two_pi / 0.25, two_pi / 0.4}, dtype), .viscosity_order = 3};
    const auto exact = [&](double time) {
      const Tensor wave =
          std::exp(growth * time) * exp(complex(0, kx * model.grid.coordinate(0) + ky * model.grid.coordinate(1)));
      return Model::State{-k2 * real(wave), real(density * wave)};
    };
    const auto [last, diagnostics] = evolution(model)(exact(0), Model::Parameters{alpha, kappa, nu, mu}, 0.005, 400);
    const double tolerance = dtype == DType::float64 ? 1e-10 : 2e-5;
    CHECK(last.density.dtype() == dtype);
    CHECK(relative_error(last.vorticity, exact(2).vorticity) < tolerance);
    CHECK(relative_error(last.density, exact(2).density) < tolerance);

    const double power = 0.5 * std::norm(std::exp(growth * 2.0));
    CHECK(relative_error(diagnostics.flux, -power * ky * density.imag()) < tolerance);
    CHECK(relative_error(diagnostics.resistive_loss, power * alpha * std::norm(density - 1.0)) < tolerance);
    CHECK(relative_error(diagnostics.energy, 0.5 * power * (std::norm(density) + k2)) < tolerance);
    CHECK(relative_error(diagnostics.enstrophy, 0.5 * power * std::norm(density + k2)) < tolerance);
    CHECK(relative_error(diagnostics.mean_square, power * (k2 * k2 + std::norm(density))) < tolerance);
  }
}

TEST_CASE("the resistive loss of the modified model leaves out the zonal part, as its coupling does") {
  const Model model{.grid = SpectralGrid({12, 12}, {two_pi, two_pi}), .modified = true};
  const Tensor x = model.grid.coordinate(0);
  const Tensor y = model.grid.coordinate(1);
  const Model::State fields{100 * cos(x) + 0 * y, 7 * sin(x) + 0.2 * cos(x + y)};
  CHECK(model.diagnostics(model.to_spectral(fields), {.alpha = 3.0}).resistive_loss.item() ==
        doctest::Approx(3 * 0.2 * 0.2 / 2).epsilon(1e-10));
}

TEST_CASE("the density is carried by the E x B flow") {
  const Model model{SpectralGrid({12, 16}, {two_pi, two_pi})};
  const Tensor x = broadcast_to(model.grid.coordinate(0), {12, 16});
  const Tensor y = broadcast_to(model.grid.coordinate(1), {12, 16});
  // phi = sin x, so [phi, n] = cos x dn/dy.
  const Model::State rates = rates_on_grid(model, {-sin(x), sin(2 * y)}, {0.0, 0.0, 0.0, 0.0});
  CHECK(relative_error(rates.density, -2 * cos(x) * cos(2 * y)) < 1e-14);
}

TEST_CASE("without drive or damping, energy and enstrophy are conserved to the order of RK4") {
  const auto evolve = evolution({SpectralGrid({24, 30}, {9.0, 11.0})});
  const Model::State start = tree_map([](const Tensor& field) { return 8 * field; }, noise({24, 30}));
  const auto after = [&](int steps, double time) {
    return evolve(start, Model::Parameters{0.0, 0.0, 0.0, 0.0}, time / steps, steps);
  };
  REQUIRE(relative_error(after(80, 1).first.density, after(1, 0).first.density) > 0.5);
  for (const auto invariant : {&Model::Diagnostics::energy, &Model::Diagnostics::enstrophy}) {
    const auto drift = [&](int steps) {
      return relative_error(after(steps, 1).second.*invariant, after(1, 0).second.*invariant);
    };
    CHECK(drift(160) < 1e-7);
    CHECK(drift(80) / drift(160) > 14);
  }
}

TEST_CASE("the modified model takes the y-average out of the coupling") {
  const SpectralGrid grid({20, 18}, {7.0, 5.0});
  const Model::State fields = Model{grid}.to_real(Model{grid}.to_spectral(noise({20, 18})));
  const Model::Parameters parameters{.alpha = 2.5};
  const Model::State plain = rates_on_grid({grid}, fields, parameters);
  const Model::State modified = rates_on_grid({.grid = grid, .modified = true}, fields, parameters);
  const Tensor phi = grid.to_real(grid.inverse_laplacian(grid.to_spectral(fields.vorticity)));
  const Tensor zonal = 2.5 * mean(phi - fields.density, 1, true);
  CHECK(relative_error(modified.vorticity, plain.vorticity - zonal) < 1e-14);
  CHECK(relative_error(modified.density, plain.density - zonal) < 1e-14);
}

TEST_CASE("a rollout has the same bits on any number of threads") {
  const Model model{SpectralGrid({72, 80}, {30.0, 30.0})};
  const auto result = [&](int threads) {
    const auto [last, diagnostics] =
        evolution(model, {.threads = threads})(noise({72, 80}), Model::Parameters{}, 0.01, 30);
    return std::vector{last.vorticity.array(), last.density.array(), diagnostics.flux.array()};
  };
  CHECK((result(2) == result(1)));
  CHECK((result(3) == result(1)));
}

}  // namespace
}  // namespace wholestep::testing
