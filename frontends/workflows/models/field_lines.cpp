#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "frontends/equations/field_lines.h"
#include "frontends/io/spelling.h"
#include "frontends/plasma/fci/configurations.h"
#include "frontends/plasma/fci/four_field.h"
#include "frontends/plasma/fci/two_field.h"
#include "frontends/workflows/models/devices.h"
#include "frontends/workflows/models/sections.h"

namespace wholestep::workflows {
namespace {

namespace fci = plasma::fci;
using Cells = fci::Grid::Cells;

/// Far beyond any mode that a mesh can resolve.
constexpr int largest_mode_number = 10'000;

/// What the decks of three-dimensional models share: the scheme, the mesh and the geometry.
struct FciDomain {
  fci::Scheme scheme = fci::Scheme::corrected;
  fci::Parallel parallel = fci::Parallel::centred;
  fci::GeometryFamily family;
  /// Those that the mesh covers.
  int field_periods = 1;
  /// The default of geometry.open, where lines can reach the outer wall.
  std::optional<bool> is_open;
  std::vector<InputFile> inputs;
  /// Where the deck gives the geometry, to start messages with.
  std::string context;
};

/// A count that is missing is reported with the deck's other faults, and must raise no other before that.
Cells read_cells(const Key& mesh) {
  constexpr std::int64_t harmless = 8;
  const auto count = [&](const char* name) {
    return std::max(mesh[name].integer(1), mesh[name].given() ? 1 : harmless);
  };
  return {count("nx"), count("ny"), count("nz")};
}

template <class Torus>
Torus read_radii(const Key& table, Torus torus) {
  torus.x_min = table["x_min"].defaults_to(torus.x_min).real();
  torus.x_max = table["x_max"].defaults_to(torus.x_max).real();
  if (torus.x_min >= torus.x_max)
    table["x_min"].refuse(fmt::format("must be below x_max = {}, not {}", torus.x_max, torus.x_min));
  return torus;
}

fci::RotatingEllipse read_ellipse(const Key& table, FciDomain& domain) {
  fci::RotatingEllipse ellipse = read_radii(table, fci::RotatingEllipse{});
  ellipse.field_periods = table["nfp"].defaults_to(ellipse.field_periods).integer(0, largest_mode_number);
  domain.field_periods = std::max(ellipse.field_periods, 1);
  return ellipse;
}

std::vector<fci::IslandField::Resonance> read_resonances(const Key& key) {
  Rows defaults;
  for (const auto& [m, n, amplitude] : fci::IslandField().resonances)
    defaults.push_back({1.0 * m, 1.0 * n, amplitude.item()});
  const auto mode_number = [&](double value) {
    if (value == std::round(value) && std::abs(value) <= largest_mode_number) return static_cast<int>(value);
    key.refuse(
        fmt::format("needs whole mode numbers m and n, up to {} either way, not {}", largest_mode_number, value));
  };
  std::vector<fci::IslandField::Resonance> resonances;
  for (const std::vector<double>& row : key.defaults_to(defaults).rows({"m", "n", "epsilon"})) {
    resonances.push_back({mode_number(row[0]), mode_number(row[1]), row[2]});
  }
  return resonances;
}

void add_shape_parameters(FciDomain& domain, const std::vector<std::pair<std::string, Tensor>>& defaults) {
  for (const auto& [name, value] : defaults) {
    domain.family.parameters.push_back({.name = name, .default_value = value.item(), .shapes_geometry = true});
  }
}

void read_slab(const Key& table, const Cells& cells, FciDomain& domain) {
  const fci::Slab defaults;
  const fci::Slab box{table["Lx"].defaults_to(defaults.length_x).positive_real(),
                      table["Ly"].defaults_to(defaults.length_y).positive_real(),
                      table["Lz"].defaults_to(defaults.length_z).positive_real()};
  domain.family.member = [=](const NamedTensors&) { return fci::slab(cells, box); };
}

void read_shifted_torus(const Key& table, const Cells& cells, FciDomain& domain) {
  const auto torus = read_radii(table, fci::ShiftedTorus{});
  add_shape_parameters(domain, {{"R0", torus.major_radius},
                                {"alpha", torus.shift},
                                {"sigma", torus.shear},
                                {"iota", torus.iota},
                                {"c", torus.field_scale}});
  domain.family.member = [=, scheme = domain.scheme](const NamedTensors& p) {
    return fci::shifted_torus(cells,
                              {.x_min = torus.x_min,
                               .x_max = torus.x_max,
                               .major_radius = p["R0"],
                               .shift = p["alpha"],
                               .shear = p["sigma"],
                               .iota = p["iota"],
                               .field_scale = p["c"]},
                              scheme);
  };
}

fci::RotatingEllipse reshaped(fci::RotatingEllipse ellipse, const NamedTensors& p) {
  std::tie(ellipse.major_radius, ellipse.elongation, ellipse.field_scale) = std::tie(p["R0"], p["delta"], p["c"]);
  return ellipse;
}

void read_rotating_ellipse(const Key& table, const Cells& cells, FciDomain& domain) {
  const fci::RotatingEllipse ellipse = read_ellipse(table, domain);
  add_shape_parameters(domain, {{"R0", ellipse.major_radius},
                                {"delta", ellipse.elongation},
                                {"iota", ellipse.iota},
                                {"c", ellipse.field_scale}});
  domain.family.member = [=](const NamedTensors& p) {
    fci::RotatingEllipse shape = reshaped(ellipse, p);
    shape.iota = p["iota"];
    return fci::rotating_ellipse(cells, shape);
  };
}

void read_island(const Key& table, const Cells& cells, FciDomain& domain) {
  const fci::IslandField field{.ellipse = read_ellipse(table, domain), .resonances = read_resonances(table["res"])};
  add_shape_parameters(domain, {{"R0", field.ellipse.major_radius},
                                {"delta", field.ellipse.elongation},
                                {"c", field.ellipse.field_scale},
                                {"iota_in", field.iota_inner},
                                {"iota_out", field.iota_outer}});
  domain.is_open = true;
  domain.family.member = [=](const NamedTensors& p) {
    return fci::island_field(cells, {reshaped(field.ellipse, p), p["iota_in"], p["iota_out"], field.resonances});
  };
}

void read_from_file(const Key& table, const Cells& cells, FciDomain& domain) {
  const DeviceMesh mesh = read_device_mesh(table, domain.family.name);
  std::tie(domain.field_periods, domain.is_open, domain.inputs) =
      std::tie(mesh.field_periods, mesh.is_open, mesh.inputs);
  domain.family.member = [cells, on_cells = mesh.on_cells](const NamedTensors&) { return on_cells(cells); };
}

struct GeometryKind {
  std::string name;
  /// Sets the domain's shape parameters, and the geometry for any values of them.
  void (*read)(const Key& table, const Cells& cells, FciDomain& domain);
};

void read_geometry(const Key& table, const Cells& cells, FciDomain& domain) {
  const std::vector<GeometryKind> kinds{{"slab", read_slab},
                                        {"shifted-torus", read_shifted_torus},
                                        {"rotating-ellipse", read_rotating_ellipse},
                                        {"island", read_island},
                                        {"geqdsk", read_from_file},
                                        {"vmec", read_from_file},
                                        {"coils", read_from_file}};
  // Which keys are valid depends on the kind, so this one cannot wait for the check of the whole deck.
  if (!table["kind"].given()) table["kind"].refuse("is missing; it may be " + io::listed(names_of(kinds), "or"));
  domain.family.name = table["kind"].one_of(names_of(kinds));
  std::ranges::find(kinds, domain.family.name, &GeometryKind::name)->read(table, cells, domain);
}

/// The library's refusals know nothing of the deck.
template <class Action>
auto in_context(const std::string& context, const Action& action) try {
  return action();
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}", context, error.what()));
}

FciDomain read_fci_domain(Config& deck) {
  FciDomain domain{.context = deck["geometry"].context()};
  const Key model = deck["model"];
  if (model["scheme"].defaults_to("corrected").one_of({"corrected", "drbx"}) == "drbx")
    domain.scheme = fci::Scheme::drbx;
  if (model["parallel"].defaults_to("centred").one_of({"centred", "traced"}) == "traced")
    domain.parallel = fci::Parallel::traced;
  read_geometry(deck["geometry"], read_cells(deck["mesh"]), domain);
  const std::vector<double> values = read_parameters(deck, domain.family.parameters);
  const NamedTensors shape(names_of(domain.family.parameters), {values.begin(), values.end()});
  domain.family.chosen = in_context(deck["mesh"].context(), [&] { return domain.family.member(shape); });
  return domain;
}

/// What field lines end on, for a model that has a sheath.
fci::Targets read_sheath_targets(const Key& geometry, const FciDomain& domain) {
  const fci::Grid& grid = domain.family.chosen.grid;
  fci::Targets targets;
  if (const Key radius = geometry["x_lim"]; radius.given()) {
    targets.limiter = radius.real();
    const double outer_row = grid.outer_wall() - grid.spacing[0] / 2;
    if (*targets.limiter >= outer_row) {
      radius.refuse(fmt::format("is {}, where it limits nothing: the outermost cells are at x = {:g}", *targets.limiter,
                                outer_row));
    }
  }
  if (domain.is_open) targets.wall = geometry["open"].defaults_to(*domain.is_open).boolean();
  if (domain.family.name == "slab" && geometry["open"].defaults_to(false).boolean()) {
    if (targets.limiter) geometry["x_lim"].refuse("limits nothing in an open slab, where every line ends on a plate");
    targets.limiter = grid.inner_wall();
  }
  return targets;
}

Model drawn_in(const FciDomain& domain, const fci::Targets& targets = {}) {
  const fci::Geometry geometry = in_si_units(domain.family.chosen);
  Model model{.make_cuts = std::bind_front(cuts_through, geometry, domain.field_periods, targets),
              .make_real_space = std::bind_front(real_space, geometry),
              .inputs = domain.inputs};
  // A model without a sheath still shows which lines are open.
  fci::Targets shown = targets;
  shown.wall = targets.wall || domain.is_open.value_or(false);
  if (geometry.toroidal)
    model.make_poincare_plot = std::bind_front(poincare_plot, geometry, domain.field_periods, shown);
  // Ranks trace only their own parts, since the whole maps might not fit on one.
  if (geometry.kept_maps && domain.parallel == fci::Parallel::traced && ranks::count() == 1) {
    model.check = [domain] {
      in_context(domain.context, [&] { keep_field_line_maps(domain.family.chosen, domain.scheme); });
    };
  }
  return model;
}

Model model_in(const FciDomain& domain, System system, const fci::Targets& targets = {}) {
  system.equations = [context = domain.context, fold = system.equations](const RunConstants& run) {
    return in_context(context, [&] { return fold(run); });
  };
  Model model = drawn_in(domain, targets);
  model.system = std::move(system);
  return model;
}

}  // namespace

Model read_field_lines(Config& deck, equations::FieldLines& lines) {
  const FciDomain domain = read_fci_domain(deck);
  lines = {domain.family, domain.parallel, domain.scheme, read_sheath_targets(deck["geometry"], domain)};
  return drawn_in(domain, lines.targets);
}

Model read_two_field(Config& deck) {
  const FciDomain domain = read_fci_domain(deck);
  if (const Key limiter = deck["geometry"]["x_lim"]; limiter.given()) {
    limiter.refuse("would have no effect, since only the four-field model has a sheath");
  }
  const fci::TwoField physics{.grid = domain.family.chosen.grid, .scheme = domain.scheme, .parallel = domain.parallel};
  Model model = model_in(domain, physics.system(domain.family));
  model.was_corrected = [physics](const NamedTensors& p) {
    return physics.scheme == fci::Scheme::corrected && p["rho"].item() != 1;
  };
  return model;
}

Model read_four_field(Config& deck) {
  const FciDomain domain = read_fci_domain(deck);
  if (const Key precision = deck["runtime"]["precision"]; precision.given() && precision.text() == "float32") {
    precision.refuse("cannot be float32; the four-field model is in float64");
  }
  const fci::FourField physics{.grid = domain.family.chosen.grid,
                               .scheme = domain.scheme,
                               .parallel = domain.parallel,
                               .targets = read_sheath_targets(deck["geometry"], domain),
                               .solve = read_solver(deck["solver"])};
  Model model = model_in(domain, physics.system(domain.family), physics.targets);
  model.was_corrected = [physics](const NamedTensors& p) {
    const bool centred_at_limiter = physics.targets.limiter && physics.parallel == fci::Parallel::centred;
    const bool traced_to_wall = physics.targets.wall && physics.parallel == fci::Parallel::traced;
    const bool other_sheath_speed = physics.targets.any() && p["Te"].item() != 1;
    return physics.scheme == fci::Scheme::corrected &&
           (p["rho"].item() != 1 || centred_at_limiter || traced_to_wall || other_sheath_speed);
  };
  return model;
}

}  // namespace wholestep::workflows
