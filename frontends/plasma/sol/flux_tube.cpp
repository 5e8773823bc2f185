#include "frontends/plasma/sol/flux_tube.h"

#include <numbers>

#include "frontends/plasma/sol/cells.h"
#include "frontends/plasma/sol/flow.h"

namespace wholestep::plasma::sol {
namespace {

struct OpenTube {
  Axis axis;

  [[nodiscard]] static Flow flow(const NamedTensors& at) {
    const Tensor& n = at["density"];
    return {n, at["velocity"], broadcast_to(square(at["c"]), n.shape()), full({}, astype(2, n.dtype()))};
  }

  /// Its exact mean over each cell.
  [[nodiscard]] Tensor source(const NamedTensors& at) const {
    const Tensor faces = arange(axis.size + 1, at["w"].dtype()) * axis.spacing() - axis.length / 2;
    return at["S0"] * at["w"] * (0.5 / std::numbers::inv_sqrtpi / axis.spacing()) * diff(erf(faces / at["w"]));
  }

  /// At the first end and the last, each with its velocity outwards.
  [[nodiscard]] static std::pair<Flow, Flow> sheaths(const NamedTensors& at) {
    Flow first = flow(at).in_cell(0);
    first.velocity = -first.velocity;
    return {at_sheath(first, at["c"]), at_sheath(flow(at).in_cell(-1), at["c"])};
  }

  [[nodiscard]] NamedTensors rates(const NamedTensors& at) const {
    const Fluxes inner = inner_fluxes(flow(at));
    const Fluxes first = carried_by(sheaths(at).first);
    const Fluxes last = carried_by(sheaths(at).second);
    const Tensor filling =
        source(at) - diff(with_ends(-first.particles, inner.particles, last.particles)) / axis.spacing();
    const Tensor force = -diff(with_ends(first.momentum, inner.momentum, last.momentum)) / axis.spacing();
    return {{"density", filling}, {"velocity", (force - at["velocity"] * filling) / at["density"]}};
  }

  [[nodiscard]] NamedTensors diagnostics(const NamedTensors& at) const {
    const auto [first, last] = sheaths(at);
    const Tensor lost = carried_by(first).particles + carried_by(last).particles;
    const Tensor& n = at["density"];
    return {{"content", sum(n) * axis.spacing()},
            {"target_flux", lost / 2},
            {"target_density", (first.density + last.density) / 2},
            {"upstream_density", (cell(n, (axis.size - 1) / 2) + cell(n, axis.size / 2)) / 2},
            {"particle_balance", sum(source(at)) * axis.spacing() / lost - 1}};
  }
};

}  // namespace

System flux_tube(std::int64_t cells, double length) {
  const OpenTube tube{{"x", cells, length, 0, 0.5}};
  System system{.title = "Open flux tube", .domain = Domain({tube.axis})};
  system.fields = {{.name = "density", .default_value = 1, .positive = true}, {"velocity"}};
  system.parameters = {{"c", 1, Sign::positive}, {"S0", 0.02, Sign::not_negative}, {"w", 4, Sign::positive}};
  system.diagnostics = {{"content", "particle content"},
                        {"target_flux", "flux to each target"},
                        {"target_density", "target density"},
                        {"upstream_density", "upstream density"},
                        {"particle_balance", "particle balance"}};
  system.derived_fields = {{"mach", "Mach number"}};
  system.reals_per_cell = 1000;
  system.equations = [tube](const RunConstants& /*run*/) {
    Equations equations{.rates = std::bind_front(&OpenTube::rates, tube),
                        .diagnostics = std::bind_front(&OpenTube::diagnostics, tube)};
    equations.derived_fields = [](const NamedTensors& at) { return NamedTensors{{"mach", at["velocity"] / at["c"]}}; };
    equations.precondition = banded_inverse(equations.rates, {"density", "velocity"});
    return equations;
  };
  return system;
}

}  // namespace wholestep::plasma::sol
