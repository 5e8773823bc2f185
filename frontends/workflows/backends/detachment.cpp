#include <fmt/core.h>

#include "frontends/plasma/sol/sd1d_solver.h"
#include "frontends/workflows/backends/translation.h"

namespace wholestep::workflows::backends {
namespace {

using plasma::sol::Sd1d;
using plasma::sol::Sd1dSolver;

constexpr const char* sd1d_table = "detachment_sd1d";

Sd1d read_sd1d(Translation& translation) {
  const auto positive = [&](const char* name, double usual) {
    return translation.real({sd1d_table, name}, usual, Sign::positive);
  };
  const Sd1d model{
      .cells = translation.integer({sd1d_table, "ny"}, 800, 4),
      .unit_density = positive("Nnorm", 1e20),
      .unit_temperature = positive("Tnorm", 100),
      .unit_field = positive("Bnorm", 1),
      .atomic_mass = positive("AA", 2),
      .charge_exchange = translation.boolean({sd1d_table, "charge_exchange"}, true),
      .recombination = translation.boolean({sd1d_table, "recombination"}, true),
      .momentum_flux_on_face = translation.one_of({sd1d_table, "sheath_momentum_flux"}, {"minmod", "face"}) == "face"};
  if (model.cells % 2 != 0)
    translation.key({sd1d_table, "ny"}).refuse(fmt::format("must be even, not {}", model.cells));
  return model;
}

void expect_possible_mesh(const Translation& translation) {
  const NamedTensors values = translation.setup.named_parameters();
  if (values["length_xpt"].item() >= values["length"].item())
    translation.key({sd1d_table, "length_xpt"})
        .refuse(fmt::format("must be below length = {}", values["length"].item()));
  if (values["dymin"].item() > 1) translation.key({sd1d_table, "dymin"}).refuse("must be at most 1");
}

Findings detachment_findings(const Sd1dSolver& solver, const std::vector<double>& densities, const FinishedRun& run) {
  Findings findings;
  Json& points = findings.results["points"];
  const auto add = [&]<class Number>(const std::string& name, const std::vector<double>& values, Number) {
    for (std::size_t i = 0; i < values.size(); ++i) points[i][name] = static_cast<Number>(values[i]);
    findings.arrays[name] = array_of(values).astype(dtype_of<Number>);
  };
  add("upstream_density", densities, 0.0);
  for (const Quantity& each : Sd1d::diagnostics()) add(each.name, run.later_values(each.name), 0.0);
  const std::vector<double> residuals = run.later_values("residual");
  const std::vector<double> converged = run.later_values("converged");
  for (std::size_t i = 0; i < converged.size(); ++i) {
    if (converged[i] != 0) continue;
    findings.failure += fmt::format(
        "no steady state was found at upstream_density = {}: after run.max_iter = {} the residual is {:.2g}, and "
        "run.tol is {}\n",
        densities[i], solver.max_iterations, residuals[i], solver.tolerance);
  }
  if (!findings.failure.empty())
    findings.failure += "the files hold the last states; raise run.max_iter, or approach that density through [scan]";
  add("residual", residuals, 0.0);
  add("iterations", run.later_values("iterations"), std::int64_t{});
  add("converged", converged, false);
  for (const Field& field : Sd1d::fields()) findings.arrays["profile_" + field.name] = run.last_frame(field.name);
  return findings;
}

}  // namespace

void read_detachment_sd1d(Translation& translation) {
  const Sd1dSolver solver{.model = read_sd1d(translation),
                          .densities = translation.positive_reals({"scan", "upstream_density"}),
                          .first_multiplier = translation.real({"run", "source_scale"}, 0.1),
                          .first_step = translation.real({"run", "initial_dt"}, 100, Sign::positive),
                          .newton_switch = translation.real({"run", "newton_switch"}, 1e-5, Sign::not_negative),
                          .tolerance = translation.real({"run", "tol"}, 1e-8, Sign::positive),
                          .max_iterations = translation.integer({"run", "max_iter"}, 400, 1)};
  translation.use({.system = solver.system(), .integrator = solver.integrator(), .steps_are_steady = true});
  Setup& setup = translation.setup;
  translation.parameters(sd1d_table, names_of(setup.model.system.parameters));
  expect_possible_mesh(translation);
  const double single = translation.real({sd1d_table, "upstream_density"}, 3e19, Sign::positive);
  const std::vector<double> densities = solver.densities.empty() ? std::vector{single} : solver.densities;
  // Each step is a density, and time only counts those.
  setup.dt = 1;
  setup.steps = std::ssize(densities);
  setup.output.every = 1;
  translation.report = std::bind_front(detachment_findings, solver, densities);
  translation.finish = [model = solver.model, first = densities.front()](Setup& finished) {
    const Tensors start = model.start(finished.named_parameters().with({{"upstream_density", first}}));
    for (std::size_t i = 0; i < start.size(); ++i) finished.fields[i].source = ArrayInHand{start[i]};
  };
}

}  // namespace wholestep::workflows::backends
