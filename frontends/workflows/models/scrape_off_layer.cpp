#include "frontends/plasma/sol/flux_tube.h"
#include "frontends/plasma/sol/leg.h"
#include "frontends/workflows/models/model.h"

namespace wholestep::workflows {
namespace {

constexpr std::int64_t least_cells_along_line = 8;

/// These equations are stiff, so `auto` chooses the implicit method.
Model stiff_model(System system) {
  Model model{.system = std::move(system)};
  model.character = {.is_written = true, .may_stiffen = true};
  return model;
}

Model read_leg(Config& deck, bool balances_power) {
  // The last cell is then a million times shorter than the first.
  constexpr double most_packing = 15;
  const Key mesh = deck["mesh"];
  const plasma::sol::Leg leg{mesh["nx"].integer(least_cells_along_line),
                             mesh["packing"].defaults_to(9.0).positive_real(), balances_power};
  if (leg.packing > most_packing) mesh["packing"].refuse("must be at most " + to_toml(most_packing));
  // The atomic rates end there.
  constexpr double most_density = 1e3;
  const Key density = deck["parameters"]["upstream_density"];
  if (density.given() && density.real() > most_density)
    density.refuse("is in units of 1e19/m^3, and must be at most " + to_toml(most_density));
  Model model = stiff_model(leg.system());
  model.distance = model.system.derived_fields.back();
  return model;
}

}  // namespace

Model read_flux_tube(Config& deck) {
  const std::int64_t cells = deck["mesh"]["nx"].integer(least_cells_along_line);
  return stiff_model(plasma::sol::flux_tube(cells, deck["mesh"]["lx"].positive_real()));
}

Model read_recycling(Config& deck) { return read_leg(deck, false); }

Model read_detachment(Config& deck) { return read_leg(deck, true); }

}  // namespace wholestep::workflows
