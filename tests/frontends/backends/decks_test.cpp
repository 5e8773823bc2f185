#include <doctest/doctest.h>
#include <wholestep/case.h>
#include <nlohmann/json.hpp>

#include "frontends/io/npz.h"
#include "frontends/plasma/drift_waves.h"
#include "frontends/workflows/backends/numpy_random.h"
#include "tests/support/numbers.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

Case backend_case(const std::string& backend, const std::string& tables,
                  const std::vector<std::string>& overrides = {}) {
  return load(Config::from_toml("[model]\nbackend = '" + backend + "'\n" + tables, overrides));
}

Case short_tube(const std::vector<std::string>& overrides = {}) {
  return backend_case("sol_flux_tube", "[open_slab]\nshape = [1, 1, 16]\n[run]\nsteps = 40\nreport_every = 10",
                      overrides);
}

nlohmann::json summary_in(const ScratchFolder& folder) {
  return nlohmann::json::parse(read_text(folder / "case_summary.json"));
}

TEST_CASE("a backend's deck is refused with the line of its fault") {
  const auto check = [](const std::string& backend, const std::string& tables, const std::string& message) {
    const std::string error = error_from([&] { backend_case(backend, tables); });
    INFO(error);
    CHECK(mentions(error, message));
  };
  check("hermes", "", ":2: model.backend cannot be \"hermes\"");
  check("hasegawa_wakatani", "[grid]\nlenght = 3.0", ":4: unknown key 'grid.lenght'");
  check("hasegawa_wakatani", "[sheath]\nion_mass = 1.0", ":3: unknown table 'sheath'");
  check("hasegawa_wakatani", "[run]\nsave_frames = 'yes'", ":4: run.save_frames must be true or false");
  check("hasegawa_wakatani", "[autodiff]\nfd_step = 0.1", "autodiff.parameter is missing");
  check("sol_flux_tube", "", "open_slab.shape is missing");
  check("sol_flux_tube", "[open_slab]\nshape = [4, 4]", ":4: open_slab.shape must be three numbers");
  check("sol_flux_tube", "[open_slab]\nshape = [1, 1, 8]\n[time]\ndt = 0.1", ":6: time.dt follows from other keys");
  check("sol_recycling", "[scan]\nupstream_density = [1.0, -1.0]", ":4: scan.upstream_density must hold positive");
  check("detachment_sd1d", "[detachment_sd1d]\nny = 33", ":4: detachment_sd1d.ny must be even");
  check("detachment_sd1d", "[detachment_sd1d]\nlength_xpt = 40.0", ":4: detachment_sd1d.length_xpt must be below");
  check("stellarator_turbulence", "[essos]\nnx = 6", ":3: essos is a geometry that wholestep lacks");
  check("stellarator_turbulence", "[run]\nsteps = 1", "needs a table for its geometry");
  check("stellarator_turbulence", "[rotating_ellipse]\n[shifted_torus]", "is a second geometry");
  check("stellarator_turbulence", "[shifted_torus]\nshape = [6, 6, 4]\n[run]\nsteps = 1", "run.dt is missing");
}

TEST_CASE("a backend's run resumes to the same bits, and another case does not replace its files") {
  const ScratchFolder whole;
  const ScratchFolder broken;
  run(short_tube(), {.output_dir = whole.path()});
  run(short_tube({"run.steps=17"}), {.output_dir = broken.path()});
  run(short_tube(), {.output_dir = broken.path(), .resume = true});
  const std::string arrays = read_text(whole / "case_arrays.npz");
  CHECK(read_text(broken / "case_arrays.npz") == arrays);

  const Case other = short_tube({"sol_flux_tube.source_width=3"});
  CHECK(mentions(error_from([&] { run(other, {.output_dir = whole.path()}); }), "sol_flux_tube.source_width"));
  CHECK(read_text(whole / "case_arrays.npz") == arrays);
  run(other, {.output_dir = whole.path(), .overwrite = true});
  CHECK(read_text(whole / "case_arrays.npz") != arrays);
}

TEST_CASE("a gradient by a backend's key carries into the time step") {
  const ScratchFolder folder;
  const Options options{.output_dir = folder.path(), .overwrite = true};
  const auto loss_at = [&](const std::string& speed) {
    return run(short_tube({"sol_flux_tube.sound_speed=" + speed}), options).last.diagnostics.at("particle_loss");
  };
  const double slope =
      grad(short_tube(), {"particle_loss", {"sound_speed"}}, options).derivatives["sound_speed"].item();
  CHECK(slope == doctest::Approx((loss_at("1.00001") - loss_at("0.99999")) / 2e-5).epsilon(1e-7));
}

TEST_CASE("autodiff differentiates the mean flux that the summary reports") {
  const ScratchFolder folder;
  const auto results_with = [&](const std::string& setting) {
    const std::string tables =
        "[grid]\nn = 12\nlength = 7.0\n[run]\ndt = 0.05\nsteps_per_block = 4\nblocks = 3\nseed_amplitude = 0.5";
    run(backend_case("hasegawa_wakatani", tables, {setting}), {.output_dir = folder.path(), .overwrite = true});
    return summary_in(folder).at("results");
  };
  const double above = results_with("hasegawa_wakatani.gradient=1.001").at("mean_particle_flux_second_half");
  const double below = results_with("hasegawa_wakatani.gradient=0.999").at("mean_particle_flux_second_half");
  const nlohmann::json found = results_with("autodiff.parameter='gradient'").at("autodiff");
  CHECK(found.at("finite_difference").get<double>() / ((above - below) / 2e-3) == doctest::Approx(1).epsilon(1e-9));
  CHECK(found.at("gradient").get<double>() / ((above - below) / 2e-3) == doctest::Approx(1).epsilon(1e-6));
}

TEST_CASE("drift waves in a band that does not alias are those of the shipped model") {
  System system = backend_case("hasegawa_wakatani", "[grid]\nn = 8\nlength = 9.0").system();
  const auto rates_of = [](const System& model) {
    const Evolution evolution(model, rk4_steps());
    const Tensors parameters{0.7, 1.2, 0.01, 0.1};
    const Tensors fields{random_array(DType::float64, {8, 8}, 1), random_array(DType::float64, {8, 8}, 2)};
    const Tensors state = evolution.start(fields, parameters);
    return std::pair{stack(evolution.rates(state, parameters)), stack(evolution.diagnostics(state, parameters))};
  };
  const auto shipped = rates_of(system);
  system.equations = [](const RunConstants& /*run*/) { return plasma::drift_waves_in({8, 9, 2}); };
  const auto banded = rates_of(system);
  CHECK(relative_error(banded.first, shipped.first) < 1e-13);
  CHECK(relative_error(banded.second, shipped.second) < 1e-13);
}

TEST_CASE("the mode at the edge of the band is kept in the boxes in which DRBX 2.2.0 was seen to keep it") {
  const auto highest_mode = [](const std::string& grid) {
    const Case subject = backend_case("hasegawa_wakatani", "[grid]\n" + grid);
    const Tensor modes = subject.system().equations({}).from_grid(zeros(subject.system().domain.shape()));
    return modes.shape().back() - 1;
  };
  CHECK(highest_mode("n = 24\nlength = 30.0") == 8);
  CHECK(highest_mode("n = 96") == 32);
  CHECK(highest_mode("n = 18\nlength = 33.3") == 5);
  CHECK(highest_mode("n = 25\nlength = 11.0") == 7);
}

TEST_CASE("normal draws have the moments and the tail of their distribution") {
  constexpr int draws = 2'000'000;
  workflows::backends::NumpyRandom random(1);
  double mean = 0;
  double variance = 0;
  double far_out = 0;
  for (int i = 0; i < draws; ++i) {
    const double x = random.normal();
    mean += x / draws;
    variance += x * x / draws;
    far_out += x > 3.7 ? 1 : 0;
  }
  const double expected = draws * std::erfc(3.7 / std::sqrt(2.0)) / 2;
  CHECK(std::abs(mean) < 4 / std::sqrt(draws));
  CHECK(std::abs(variance - 1) < 4 * std::sqrt(2.0 / draws));
  CHECK(std::abs(far_out - expected) < 4 * std::sqrt(expected));
}

TEST_CASE("a scan of detachment passes a state that rounding keeps from the tolerance, and a long jump") {
  const auto temperatures = [](const std::string& densities) {
    const ScratchFolder folder;
    run(backend_case("detachment_sd1d", "[scan]\nupstream_density = " + densities), {.output_dir = folder.path()});
    return elements(io::read_npz(folder / "case_arrays.npz").arrays.at("target_temperature_ev"));
  };
  CHECK(temperatures("[1e19, 3e19]").at(1) == doctest::Approx(temperatures("[3e19, 3.1e19]").at(0)).epsilon(1e-6));
}

TEST_CASE("a detachment that does not converge writes its files and fails") {
  const ScratchFolder folder;
  const Case subject = backend_case(
      "detachment_sd1d", "[detachment_sd1d]\nny = 64\n[scan]\nupstream_density = [2e19, 3e19]\n[run]\nmax_iter = 2");
  CHECK(mentions(error_from([&] { run(subject, {.output_dir = folder.path()}); }), "no steady state was found"));
  CHECK(summary_in(folder).at("status") == "failed");
  CHECK(summary_in(folder).at("results").at("points").at(0).at("iterations") == 2);
  CHECK(elements(io::read_npz(folder / "case_arrays.npz").arrays.at("converged")) == std::vector{0.0, 0.0});
}

}  // namespace
}  // namespace wholestep::testing
