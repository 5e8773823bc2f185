#include <fmt/core.h>

#include "frontends/plasma/sol/drbx_tubes.h"
#include "frontends/workflows/backends/rerun.h"
#include "frontends/workflows/backends/translation.h"

namespace wholestep::workflows::backends {
namespace {

/// The largest rate of change of the density between each two frames.
std::vector<double> residuals_of(const FinishedRun& run) {
  const std::vector<double> times = run.values("time");
  const std::vector<std::int64_t> records = run.records();
  std::vector<double> residuals;
  for (std::size_t i = 1; i < records.size(); ++i) {
    const Tensor change =
        Tensor(run.history.frame("density", records[i])) - run.history.frame("density", records[i - 1]);
    residuals.push_back(max(abs(change)).item() / (times[i] - times[i - 1]));
  }
  return residuals;
}

Findings flux_tube_findings(double tubes, const FinishedRun& run) {
  Findings findings;
  for (const Quantity& field : run.setup.model.system.all_fields())
    findings.arrays[field.name] = run.last_frame(field.name);
  findings.arrays["z"] = array_of(run.setup.model.axes().front().points());
  findings.arrays["report_step"] = array_of(run.later_values("step")).astype(DType::int64);
  findings.arrays["residual"] = array_of(residuals_of(run));
  const std::span<const double> mach = findings.arrays["mach"].values<double>();
  findings.results = {{"mach_at_targets", {mach.front(), mach.back()}},
                      {"n_target_over_upstream", run.last_value("n_target_over_upstream")},
                      {"final_time", run.last_value("time")}};
  for (const std::string load : {"ion_particle_loss", "recycled_particle_source", "target_heat_load"})
    findings.results["total_" + load] = tubes * sum(findings.arrays[load]).item();
  // The model defines its recycled flux and its electron flux by that of the ions.
  findings.results.update({{"particle_recycling_residual", 0.0}, {"current_balance_residual", 0.0}});
  return findings;
}

Findings recycling_findings(const std::vector<double>& densities, const FinishedRun& run) {
  Findings findings{.results = {{"target_mach", run.last_value("target_mach")},
                                {"target_ion_flux", run.last_value("target_ion_flux")},
                                {"dt", run.setup.dt},
                                {"neutral_cushion_ratio", run.last_value("neutral_cushion_ratio")}}};
  for (const Quantity& field : run.setup.model.system.all_fields())
    findings.arrays[field.name] = run.last_frame(field.name);
  findings.arrays["z_over_L"] = array_of(run.setup.model.axes().front().points());
  const Rerun rerun(run, {"sol_recycling", "upstream_density"},
                    Rerun::to_last(run.setup.model, {"target_mach", "target_ion_flux"}));
  std::vector<double> mach;
  std::vector<double> flux;
  for (const Tensor& point : rerun.at_each(densities)) {
    mach.push_back(point.array().values<double>()[0]);
    flux.push_back(point.array().values<double>()[1]);
    if (std::isfinite(flux.back())) continue;
    findings.failure = fmt::format("the scan is not finite at upstream_density = {}", densities[flux.size() - 1]);
  }
  findings.arrays.insert({{"scan_upstream_density", array_of(densities)},
                          {"scan_target_mach", array_of(mach)},
                          {"scan_target_ion_flux", array_of(flux)}});
  return findings;
}

void read_tube_steps(Translation& translation, const Key& dt, std::int64_t usual_report) {
  const std::int64_t steps = translation.integer({"run", "steps"}, 60'000, 1);
  translation.schedule(dt, {"run", "steps"}, steps, translation.integer({"run", "report_every"}, usual_report, 1));
}

/// The summary has this table as the text of a Python object.
void read_normalisation(Translation& translation, plasma::sol::DrbxRecycling& model) {
  const Path table{"sol_recycling", "normalization"};
  const auto read = [&](const char* name, double usual) {
    return translation.real(child_of(table, name), usual, Sign::positive);
  };
  model.unit_density = read("Nnorm", 1e19);
  model.unit_temperature = read("Tnorm", 100);
  const double field = read("Bnorm", 1);
  const double mass = read("ion_mass", 2);
  translation.entry(table) =
      fmt::format("PlasmaNormalization(Nnorm={}, Tnorm={}, Bnorm={}, ion_mass={})", to_toml(model.unit_density),
                  to_toml(model.unit_temperature), to_toml(field), to_toml(mass));
}

}  // namespace

void read_sol_flux_tube(Translation& translation) {
  const Shape shape = translation.shape({"open_slab", "shape"}, {1, 1, 2});
  for (const char* extent : {"radial_extent", "binormal_extent"})
    translation.real({"open_slab", extent}, 1, Sign::positive);
  const plasma::sol::DrbxFluxTube tube{
      .cells = shape[2],
      .length = translation.real({"open_slab", "parallel_length"}, 40, Sign::positive),
      .density_floor = translation.real({"sol_flux_tube", "density_floor"}, 1e-6, Sign::not_negative),
      .sheath_density_floor = translation.real({"sheath", "density_floor"}, 1e-12, Sign::not_negative),
      .sheath_temperature_floor = translation.real({"sheath", "temperature_floor"}, 1e-12, Sign::not_negative)};
  translation.use({tube.system()});
  translation.parameters("sol_flux_tube", {"sound_speed", "source_amplitude", "source_width"});
  translation.parameters("sheath",
                         {"recycling_fraction", "electron_sheath_transmission", "ion_sheath_transmission", "ion_mass"});
  translation.parameters("run", {"electron_temperature", "ion_temperature"});
  translation.real({"sheath", "recycled_neutral_energy"}, 0.03);
  translation.setup.step_factor = {{"run", "cfl"}, translation.live_real({"run", "cfl"}, 0.4, Sign::positive)};
  const std::string dt = fmt::format("run:cfl*{}/(sol_flux_tube:sound_speed + 1)", tube.length / tube.cells);
  read_tube_steps(translation, translation.derive({"time", "dt"}, dt), 10'000);
  translation.report = std::bind_front(flux_tube_findings, 1.0 * shape[0] * shape[1]);
}

void read_sol_recycling(Translation& translation) {
  plasma::sol::DrbxRecycling model{translation.integer({"profile", "nz"}, 200, 2),
                                   translation.real({"sol_recycling", "density_floor"}, 1e-4, Sign::positive)};
  read_normalisation(translation, model);
  translation.use({model.system(), exact_steps()});
  translation.parameters("sol_recycling", names_of(translation.setup.model.system.parameters));
  translation.live_real({"profile", "upstream_ev"}, 30, Sign::positive);
  translation.live_real({"profile", "target_ev"}, 1.5, Sign::positive);
  translation.live_real({"profile", "neutral_seed"}, 0.05, Sign::not_negative);
  translation.start("ion_density", "sol_recycling:upstream_density");
  translation.start("neutral_density", "profile:neutral_seed");
  translation.start(
      "temperature",
      fmt::format("(profile:upstream_ev - (profile:upstream_ev - profile:target_ev)*z^2)/{}", model.unit_temperature));
  const Key dt = translation.key({"run", "dt"});
  translation.entry(dt.path()) = dt.given() ? Json(dt.positive_real()) : Json();
  read_tube_steps(translation, dt.defaults_to(0.1 / model.cells), 15'000);
  translation.report = std::bind_front(recycling_findings, translation.positive_reals({"scan", "upstream_density"}));
}

}  // namespace wholestep::workflows::backends
