#include <fmt/core.h>

#include "frontends/plasma/fci/two_field.h"
#include "frontends/workflows/backends/rerun.h"
#include "frontends/workflows/backends/torus.h"

namespace wholestep::workflows::backends {
namespace {

NamedTensors with_quiet_walls(const NamedTensors& at) {
  const std::int64_t rows = at["n"].shape().front();
  const Tensor row = reshape(arange(rows), {rows, 1, 1});
  const Tensor is_outer = (row == 0) | (row == rows - 1);
  return {{"n", where(is_outer, 1, at["n"])}, {"v", where(is_outer, 0, at["v"])}};
}

/// The outer rows are reset before every stage and after every step.
Equations between_quiet_walls(const Equations& free) {
  Equations held = free;
  held.rates = [rates = free.rates](const NamedTensors& at) { return rates(at.with(with_quiet_walls(at))); };
  held.after_step = [](const NamedTensors& at, const Tensor& /*dt*/) { return with_quiet_walls(at); };
  held.diagnostics = [others = free.diagnostics](const NamedTensors& at) {
    return others(at).with({{"variance", var(slice(at["n"], 0, 1, -1))}});
  };
  if (!free.refolded) return held;
  held.refolded = [refolded = free.refolded](const Variation& variation) -> std::optional<Equations> {
    const std::optional<Equations> other = refolded(variation);
    return other ? std::optional(between_quiet_walls(*other)) : std::nullopt;
  };
  return held;
}

Findings differentiable_findings(const Json& keys, const FinishedRun& run) {
  const Rerun rerun(run, {"run", "amp0"}, Rerun::to_last(run.setup.model, {"variance"}));
  const Rerun::Slope slope = rerun.slope_at(keys["amp0"], keys["fd_step"]);
  Findings findings{.arrays = {{"density", run.last_frame("n")}, {"v_parallel", run.last_frame("v")}}};
  findings.results = {{"grad", slope.exact},
                      {"fd", slope.central_difference},
                      {"rel_error", slope.relative_error()},
                      {"objective_value", run.last_value("variance")},
                      {"finite", std::isfinite(slope.exact)},
                      {"density_max", max(abs(findings.arrays["density"])).item()},
                      {"v_parallel_max", max(abs(findings.arrays["v_parallel"])).item()}};
  findings.results.update(keys);
  return findings;
}

}  // namespace

void read_fci_differentiable(Translation& translation) {
  const Torus torus = read_shifted_torus(translation, "fci_differentiable", 0.6, {16, 16, 8});
  const plasma::fci::Grid& grid = torus.lines.family.chosen.grid;
  System system = plasma::fci::TwoField{grid, torus.lines.scheme}.system(torus.lines.family);
  system.diagnostics.push_back({"variance", "variance of the density"});
  system.equations = [fold = system.equations](const RunConstants& run) { return between_quiet_walls(fold(run)); };
  torus.use(system, translation);
  translation.parameter("rho", {torus.table, "rho_star"});

  translation.live_real({"run", "amp0"}, 0.1);
  translation.real({"run", "fd_step"}, 1e-5, Sign::positive);
  translation.live_real({"run", "dt"}, 1e-3, Sign::positive);
  const std::int64_t steps = translation.integer({"run", "n_steps"}, 24, 1);
  translation.schedule(translation.key({"run", "dt"}), {"run", "n_steps"}, steps, 0);
  const std::string envelope = "run:amp0*" + radial_envelope(grid);
  translation.start("n", fmt::format("exp({}*(cos(2*y)*sin(z) + 0.5*sin(3*y)*cos(2*z)))", envelope));
  translation.start("v", envelope + "*sin(2*y)*cos(z)");
  translation.report = std::bind_front(differentiable_findings, translation.entry({"run"}));
}

}  // namespace wholestep::workflows::backends
