#include <fmt/format.h>

#include <numbers>
#include <numeric>

#include "frontends/io/spelling.h"
#include "frontends/plasma/fci/electromagnetic.h"
#include "frontends/workflows/backends/numpy_random.h"
#include "frontends/workflows/backends/torus.h"

namespace wholestep::workflows::backends {
namespace {

Torus read_geometry(Translation& translation) {
  Config& deck = translation.deck;
  const std::vector<std::string> known{"rotating_ellipse", "shifted_torus", "island_divertor"};
  if (deck["essos"].given()) deck["essos"].refuse("is a geometry that wholestep lacks; it has " + io::listed(known));
  std::vector<std::string> given = known;
  std::erase_if(given, [&](const std::string& name) { return !deck[name].given(); });
  if (given.empty()) deck["model"]["backend"].refuse("needs a table for its geometry: " + io::listed(known, "or"));
  if (given.size() > 1) deck[given[1]].refuse(fmt::format("is a second geometry beside {}; keep one", given[0]));
  if (given[0] == "shifted_torus") return read_shifted_torus(translation, given[0], 0);
  return given[0] == "rotating_ellipse" ? read_rotating_ellipse(translation) : read_island_divertor(translation);
}

void read_four_fields(Translation& translation, const Torus& torus) {
  const bool has_sink = translation.boolean({"run", "sheath_sink"}, false);
  const plasma::fci::Electromagnetic model{
      .electrostatic = {.grid = torus.lines.family.chosen.grid,
                        .scheme = torus.lines.scheme,
                        .targets = has_sink ? torus.lines.targets : plasma::fci::Targets(),
                        .solve = read_solver(translation.deck["solver"], 5e-5)},
      .passes = translation.integer({"physics", "ampere_iterations"}, 2, 1),
      .tolerance = translation.real({"physics", "ampere_tol"}, 1e-8, Sign::positive)};
  if (translation.boolean({"physics", "electromagnetic"}, false)) {
    torus.use(model.system(torus.lines.family), translation);
    translation.parameter("beta", {"physics", "beta"});
    translation.parameter("n0", {"physics", "reference_density"});
  } else {
    torus.use(model.electrostatic.system(torus.lines.family), translation);
    translation.real({"physics", "beta"}, 1e-3);
    translation.real({"physics", "reference_density"}, 1);
  }
  translation.parameter("mu", {"physics", "mi_over_me"});
}

/// Four modes of random size and phase, as an expression.
std::string random_modes(std::uint64_t seed) {
  NumpyRandom random(seed);
  std::vector<std::string> terms;
  for (const auto& [m, n] : {std::pair{2, 1}, {3, 2}, {4, 1}, {5, 3}}) {
    const double size = 0.5 + 0.5 * random.uniform();
    terms.push_back(fmt::format("{}*cos({}*y + {}*z + {})", size, m, n, 2 * std::numbers::pi * random.uniform()));
  }
  return fmt::format("({})", fmt::join(terms, " + "));
}

void add_energies(const FinishedRun& run, Findings& findings) {
  Tensors columns;
  for (const std::string part : {"exb", "magnetic", "electron", "ion"}) {
    columns.emplace_back(array_of(run.values(part + "_energy")));
    findings.results["final_energy_components"][part] = run.last_value(part + "_energy");
  }
  findings.arrays["energies"] = stack(columns, 1).array();
  findings.stacks["apar_frames"] = run.frames("apar", 0, DType::float32);
}

Findings turbulence_findings(const std::string& geometry, const FinishedRun& run) {
  const std::vector<double> content = run.values("content");
  const std::vector<double> flux = run.values("target_flux");
  Findings findings{.arrays = {{"times", array_of(run.values("time"))},
                               {"particle_content", array_of(content)},
                               {"target_flux", array_of(flux)}},
                    .stacks = {{"density_frames", run.frames("n", 0, DType::float32)},
                               {"omega_frames", run.frames("w", 0, DType::float32)}}};
  // A run that is not finite has failed before this.
  findings.results = {{"geometry", geometry},
                      {"shape", run.setup.model.shape()},
                      {"n_frames", content.size()},
                      {"initial_particle_content", content.front()},
                      {"final_particle_content", content.back()},
                      {"total_target_flux", std::reduce(flux.begin(), flux.end())},
                      {"finite", true}};
  if (run.setup.model.parameter_keys.contains("beta")) add_energies(run, findings);
  return findings;
}

/// The summary has this table as the text of a Python object.
void describe_island_field(Json& field) {
  const auto text = [&](const char* name) { return to_toml(field[name].get<double>()); };
  field =
      fmt::format("IslandDivertorField(x_min={}, x_max={}, iota_axis={}, iota_edge={}, resonances={})", text("x_min"),
                  text("x_max"), text("iota_axis"), text("iota_edge"), field["resonances"].get<std::string>());
}

}  // namespace

void read_stellarator_turbulence(Translation& translation) {
  const Torus torus = read_geometry(translation);
  read_four_fields(translation, torus);
  if (torus.table == "island_divertor") describe_island_field(translation.entry({torus.table, "field"}));
  const std::int64_t steps = translation.integer({"run", "steps"}, std::nullopt, 0);
  const std::int64_t stride = translation.integer({"run", "frame_stride"}, 1, 1);
  translation.schedule(translation.key({"run", "dt"}), {"run", "steps"}, steps, stride);
  translation.entry({"run", "dt"}) = translation.setup.dt;
  translation.live_real({"run", "amplitude"}, 0.08);
  const std::int64_t seed = translation.integer({"run", "seed"}, 0, 0, std::numeric_limits<std::int64_t>::max());
  translation.start(
      "n", fmt::format("1 + run:amplitude*{}*{}", radial_envelope(torus.lines.family.chosen.grid), random_modes(seed)));
  translation.report = std::bind_front(turbulence_findings, torus.table);
}

}  // namespace wholestep::workflows::backends
