#include <fmt/core.h>

#include <array>

#include "frontends/workflows/models/model.h"

namespace wholestep::workflows {
namespace {

/// Far beyond what is used, and low enough for k^2p to stay within float64 on any sensible grid.
constexpr int max_viscosity_order = 16;

// Hasegawa and Wakatani (1983). The modified model is that of Numata, Ball and Dewar (2007).
constexpr std::string_view drift_waves = R"toml(
model.space = "spectral"
mesh = {{ nx = {}, ny = {}, lx = {}, ly = {} }}
parameters = {{ alpha = 0, kappa = 0, nu = 0, mu = 0 }}

[define]
phi = "inverse_laplacian(vorticity)"
lag = "phi - density{}"

[equations]
vorticity = "alpha*lag - bracket(phi, vorticity) - {} - mu*vorticity"
density = "alpha*lag - bracket(phi, density) - kappa*ddy(phi) - {} - mu*density"

[diagnostics]
flux = "-mean(density*ddy(phi))"
resistive_loss = "alpha*mean(lag^2)"
energy = "mean(density^2 + ddx(phi)^2 + ddy(phi)^2)/2"
enstrophy = "mean((density - vorticity)^2)/2"
mean_square = "mean(vorticity^2 + density^2)"
)toml";

/// nu (-laplacian)^order of a field.
std::string damping_of(std::string field, int order) {
  for (int i = 0; i < order; ++i) field = fmt::format("laplacian({})", field);
  return fmt::format("({}nu)*{}", order % 2 == 0 ? "" : "-", field);
}

}  // namespace

Model read_hasegawa_wakatani(Config& deck) {
  const bool modified = deck["model"]["modified"].defaults_to(false).boolean();
  const int order = deck["model"]["viscosity_order"].defaults_to(2).integer(1, max_viscosity_order);
  const Key mesh = deck["mesh"];
  const Shape shape{mesh["nx"].integer(1), mesh["ny"].integer(1)};
  const std::array lengths{to_toml(mesh["lx"].positive_real()), to_toml(mesh["ly"].positive_real())};
  Config text = Config::from_toml(fmt::format(drift_waves, shape[0], shape[1], lengths[0], lengths[1],
                                              modified ? " - mean(phi - density, y)" : "",
                                              damping_of("vorticity", order), damping_of("density", order)));
  System system = read_equations(text, {"vorticity", "density"}).system;
  system.title = modified ? "Modified Hasegawa-Wakatani" : "Hasegawa-Wakatani";
  system.parameters = {{"alpha", 1}, {"kappa", 1}, {"nu", 1e-3}, {"mu", 0}};
  system.diagnostics = {{"flux", "particle flux"},
                        {"resistive_loss", "resistive loss"},
                        {"energy"},
                        {"enstrophy"},
                        {"mean_square", "mean square"}};
  return {.system = system, .was_corrected = [modified](const NamedTensors& /*parameters*/) { return modified; }};
}

}  // namespace wholestep::workflows
