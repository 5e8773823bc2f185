#include <fmt/core.h>

#include <numbers>
#include <numeric>

#include "frontends/plasma/drift_waves.h"
#include "frontends/workflows/backends/numpy_random.h"
#include "frontends/workflows/backends/rerun.h"
#include "frontends/workflows/backends/translation.h"

namespace wholestep::workflows::backends {
namespace {

/// DRBX keeps the wavenumbers up to 2/3 of the largest, so rounding decides on one that lies at that bound. This order
/// of operations was found by trial to give its verdicts.
plasma::SquareBand drbx_band(std::int64_t size, double length) {
  const auto wavenumber = [&](std::int64_t m) { return 2 * std::numbers::pi * (m * (1 / (length / size * size))); };
  const std::int64_t highest = 2 * (size / 2) / 3;
  return {size, length, wavenumber(highest) <= 2.0 / 3 * wavenumber(size / 2) ? highest : highest - 1};
}

/// The shipped model, in another band if need be.
Model drift_wave_model(const plasma::SquareBand& band) {
  Config text = Config::from_toml(
      fmt::format("mesh = {{ nx = {0}, ny = {0}, lx = {1}, ly = {1} }}", band.size, to_toml(band.length)));
  Model model = read_hasegawa_wakatani(text);
  if (band.highest != (band.size - 1) / 3)
    model.system.equations = [band](const RunConstants& /*run*/) { return plasma::drift_waves_in(band); };
  return model;
}

Tensor filtered_noise(const plasma::SquareBand& band, std::uint64_t seed, double amplitude) {
  Array noise(DType::float64, {band.size, band.size});
  std::ranges::generate(noise.values<double>(), [random = NumpyRandom(seed)]() mutable { return random.normal(); });
  const Tensor k_squared = band.k_squared();
  const Tensor field = band.to_grid(band.to_modes(noise) * where(k_squared == 0, 0, exp(-k_squared)));
  return field * (amplitude / sqrt(mean(square(field))));
}

struct Autodiff {
  Path key;
  double value = 0;
  double step = 0;
};

std::optional<Autodiff> read_autodiff(Translation& translation) {
  if (!translation.deck["autodiff"].given()) return std::nullopt;
  const Key choice = translation.deck["autodiff"]["parameter"];
  const std::string name = choice.one_of({"adiabaticity", "gradient", "hyperviscosity", "friction"});
  translation.entry(choice.path()) = name;
  const Path key{"hasegawa_wakatani", name};
  const double value = translation.entry(key);
  return Autodiff{key, value,
                  translation.real({"autodiff", "fd_step"}, 1e-3, Sign::positive) * std::max(std::abs(value), 1.0)};
}

Json differentiated(const FinishedRun& run, const Autodiff& request) {
  const std::int64_t length = run.setup.output.every;
  const std::int64_t blocks = run.setup.steps / length;
  const auto late_flux = [&](const Evolution& evolution, const Tensors& start, const Conditions& given) {
    const auto block = [&](const Tensors& state) {
      const Tensors next = evolution.advance(state, given.parameters, given.dt, length);
      return std::pair{next, evolution.diagnostics(next, given.parameters).front()};
    };
    return mean(slice(scan(blocks, start, block).second, 0, blocks / 2, blocks));
  };
  const Rerun::Slope slope = Rerun(run, request.key, late_flux).slope_at(request.value, request.step);
  return {{"parameter", request.key.back()},
          {"value", request.value},
          {"gradient", slope.exact},
          {"finite_difference", slope.central_difference},
          {"relative_error", slope.relative_error()}};
}

Findings drift_wave_findings(bool saves_frames, const std::optional<Autodiff>& autodiff, const FinishedRun& run) {
  const std::vector<double> times = run.later_values("time");
  const std::vector<double> flux = run.later_values("flux");
  const std::span late = std::span(flux).subspan(flux.size() / 2);
  Findings findings{.arrays = {{"time", array_of(times)},
                               {"energy", (2 * Tensor(array_of(run.later_values("energy")))).array()},
                               {"particle_flux", array_of(flux)},
                               {"vorticity", run.last_frame("vorticity")},
                               {"density", run.last_frame("density")}}};
  findings.results = {{"final_time", times.back()},
                      {"final_energy", 2 * run.last_value("energy")},
                      {"final_particle_flux", flux.back()},
                      {"mean_particle_flux_second_half", std::reduce(late.begin(), late.end()) / late.size()}};
  if (saves_frames) findings.stacks["vorticity_frames"] = run.frames("vorticity", 1, DType::float64);
  if (autodiff) findings.results["autodiff"] = differentiated(run, *autodiff);
  return findings;
}

}  // namespace

void read_drift_waves(Translation& translation) {
  const std::int64_t size = translation.integer({"grid", "n"}, 96, 4);
  const double length = translation.real({"grid", "length"}, 16 * std::numbers::pi, Sign::positive);
  const plasma::SquareBand band = drbx_band(size, length);
  translation.use(drift_wave_model(band));
  for (const auto& [name, key] :
       {std::pair{"alpha", "adiabaticity"}, {"kappa", "gradient"}, {"nu", "hyperviscosity"}, {"mu", "friction"}})
    translation.parameter(name, {"hasegawa_wakatani", key});

  translation.live_real({"run", "dt"}, 5e-3, Sign::positive);
  const std::int64_t every = translation.integer({"run", "steps_per_block"}, 800, 1);
  const std::int64_t blocks = translation.integer({"run", "blocks"}, 40, 1, max_steps / every);
  translation.schedule(translation.key({"run", "dt"}), {"run", "blocks"}, blocks * every, every);
  const std::int64_t seed = translation.integer({"run", "seed"}, 0, 0, std::numeric_limits<std::int64_t>::max());
  const double amplitude = translation.real({"run", "seed_amplitude"}, 0.05);
  const bool saves_frames = translation.boolean({"run", "save_frames"}, false);
  translation.report = std::bind_front(drift_wave_findings, saves_frames, read_autodiff(translation));
  translation.finish = [=](Setup& setup) {
    const Tensor noise = filtered_noise(band, seed, amplitude);
    for (InitialField& field : setup.fields) field.source = ArrayInHand{noise};
  };
}

}  // namespace wholestep::workflows::backends
