#include <doctest/doctest.h>
#include <wholestep/case.h>

#include <numbers>

#include "tests/support/numbers.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

Case example_case(const std::string& name, std::vector<std::string> overrides = {}) {
  overrides.emplace_back("output.plots=false");
  return load(std::filesystem::path(WHOLESTEP_EXAMPLES) / (name + ".toml"), overrides);
}

Frame last_frame_of(const Case& subject) {
  const ScratchFolder folder;
  return run(subject, {.output_dir = folder.path()}).last;
}

/// Each diagnostic of the steady leg at each upstream density.
std::map<std::string, std::vector<double>> density_scan(const std::vector<double>& densities,
                                                        const std::vector<std::string>& overrides = {}) {
  const ScratchFolder folder;
  const ScanResult scan = parameter_scan(at_steady_state(example_case("detachment", overrides)),
                                         {{"upstream_density", densities}}, {.output_dir = folder.path()});
  CHECK(scan.failures == std::vector<std::string>(densities.size()));
  std::map<std::string, std::vector<double>> columns;
  for (const auto& [name, variable] : scan.variables) columns[name] = elements(variable.values);
  return columns;
}

// The flux G is the integral of the source, and n + G^2 / (c^2 n) is uniform, with G = n c at the targets.
TEST_CASE("the flux tube reaches its exact steady state") {
  const Case subject = at_steady_state(example_case("flux_tube", {"parameters.c=1.5"}));
  const Frame steady = last_frame_of(subject);
  const auto flux_at = [](const Tensor& x) { return 0.02 * 10 * std::sqrt(std::numbers::pi) / 2 * erf((x - 20) / 10); };
  const double at_target = flux_at(40.0).item();
  const Tensor flux = flux_at(subject.system().domain.coordinates()["x"]);
  const Tensor density = (at_target + sqrt(at_target * at_target - square(flux))) / 1.5;
  CHECK(steady.diagnostics.at("target_flux") / at_target == doctest::Approx(1).epsilon(1e-12));
  CHECK(steady.diagnostics.at("target_density") * 1.5 / at_target == doctest::Approx(1).epsilon(1e-12));
  CHECK(relative_error(slice(steady.fields["density"], 0, 32, 96), slice(density, 0, 32, 96)) < 5e-4);
  // The profile has a square root at the targets.
  CHECK(relative_error(steady.fields["density"], density) < 0.02);
}

TEST_CASE("implicit steps of a recycling leg end where the target returns what the plasma ionises") {
  const Diagnostics last =
      last_frame_of(example_case("recycling", {"parameters.recycling=0.5", "time.dt=200", "time.end=200"})).diagnostics;
  CHECK(std::abs(last.at("particle_balance")) < 1e-6);
  CHECK((last.at("ionised") - last.at("recombined")) / last.at("target_flux") == doctest::Approx(0.5).epsilon(1e-6));
}

TEST_CASE("an attached leg with no losses on the way is the two-point model") {
  const std::vector<double> densities{2, 3};
  auto found = density_scan(densities, {"parameters.power_flux=30", "parameters.recycling=1", "parameters.friction=0",
                                        "parameters.radiation=0", "parameters.recombination=0"});
  constexpr double charge = 1.602176634e-19;
  constexpr double mass = 2 * 1.67262192369e-27;
  constexpr double power = 30e6;
  for (std::size_t i = 0; i < densities.size(); ++i) {
    double target = 0;
    double upstream = 0;
    for (int pass = 0; pass < 100; ++pass) {
      upstream = std::pow(std::pow(target, 3.5) + 3.5 * power * 30 / 2000, 1 / 3.5);
      const double speed = power / (7 * charge * 1e19 * densities[i] * upstream / 2);
      target = mass * speed * speed / (2 * charge);
    }
    CHECK(found["upstream_temperature"][i] / upstream == doctest::Approx(1).epsilon(2e-3).scale(0));
    CHECK(found["target_temperature"][i] / target == doctest::Approx(1).epsilon(2e-3).scale(0));
    CHECK(found["target_flux"][i] * 1e22 * 7 * charge * target / power == doctest::Approx(1).epsilon(2e-3).scale(0));
    CHECK(found["pressure_ratio"][i] == doctest::Approx(1).epsilon(1e-9));
  }
}

TEST_CASE("the target flux rolls over with the balances closed, and its gradient is that of differences") {
  auto found = density_scan({2, 6, 12, 15.999, 16.001});
  const std::vector<double>& flux = found["target_flux"];
  CHECK(flux[0] < flux[1]);
  CHECK(flux[1] < flux[2]);
  CHECK(flux[4] < 0.97 * flux[2]);
  CHECK(found["target_temperature"][4] < 1);
  for (const char* balance : {"particle_balance", "power_balance"})
    CHECK(max(abs(vector_of(found[balance]))).item() < 1e-9);

  const ScratchFolder folder;
  const GradResult slope = grad(at_steady_state(example_case("detachment", {"parameters.upstream_density=16"})),
                                {"target_flux", {"upstream_density"}}, {.output_dir = folder.path()});
  CHECK(slope.derivatives["upstream_density"].item() == doctest::Approx((flux[4] - flux[3]) / 0.002).epsilon(1e-5));
}

TEST_CASE("a wide band along one line is solved as a batch of lines is") {
  constexpr std::int64_t rows = 23;
  Tensors diagonals;
  for (int d = 0; d < 11; ++d) diagonals.push_back(Tensor(random_array(DType::float64, {rows}, d)) + (d == 5 ? 6 : 0));
  const Tensor b = random_array(DType::float64, {rows}, 20);
  const Tensor x = solve_banded(diagonals, b);
  Tensor product = zeros({rows});
  for (int d = 0; d < 11; ++d) product = product + diagonals[d] * shift(x, d - 5, 0);
  CHECK(relative_error(product, b) < 1e-14);
  CHECK(relative_error(expand_dims(x, 0), solve_banded(diagonals, expand_dims(b, 0))) < 1e-14);
  diagonals[5] = where(arange(rows) == 0, 1e-12, diagonals[5]);
  CHECK(any(isnan(solve_banded(diagonals, b))).item<bool>());
}

}  // namespace
}  // namespace wholestep::testing
