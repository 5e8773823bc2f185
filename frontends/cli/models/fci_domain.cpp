#include "frontends/cli/models/fci_domain.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "frontends/cli/models/fci_pictures.h"
#include "frontends/io/spelling.h"
#include "frontends/plasma/fci/configurations.h"

namespace wholestep::cli {
namespace {

using Cells = fci::Grid::Cells;

/// Far beyond any mode that a mesh can resolve.
constexpr int largest_mode_number = 10'000;
/// The memory for each cell of coefficients that vary along z.
constexpr int reals_without_maps = 12;
constexpr int reals_with_maps = 36;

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
    domain.shape_parameters.push_back({.name = name, .default_value = value.item(), .shapes_geometry = true});
  }
}

void read_slab(const Key& table, const Cells& cells, FciDomain& domain) {
  const fci::Slab defaults;
  const fci::Slab box{table["Lx"].defaults_to(defaults.length_x).positive_real(),
                      table["Ly"].defaults_to(defaults.length_y).positive_real(),
                      table["Lz"].defaults_to(defaults.length_z).positive_real()};
  domain.reshape = [=](const Tensors&) { return fci::slab(cells, box); };
}

void read_shifted_torus(const Key& table, const Cells& cells, FciDomain& domain) {
  const auto torus = read_radii(table, fci::ShiftedTorus{});
  add_shape_parameters(domain, {{"R0", torus.major_radius},
                                {"alpha", torus.shift},
                                {"sigma", torus.shear},
                                {"iota", torus.iota},
                                {"c", torus.field_scale}});
  domain.reshape = [=, scheme = domain.scheme](const Tensors& p) {
    return fci::shifted_torus(cells,
                              {.x_min = torus.x_min,
                               .x_max = torus.x_max,
                               .major_radius = p[0],
                               .shift = p[1],
                               .shear = p[2],
                               .iota = p[3],
                               .field_scale = p[4]},
                              scheme);
  };
}

void read_rotating_ellipse(const Key& table, const Cells& cells, FciDomain& domain) {
  const fci::RotatingEllipse ellipse = read_ellipse(table, domain);
  add_shape_parameters(domain, {{"R0", ellipse.major_radius},
                                {"delta", ellipse.elongation},
                                {"iota", ellipse.iota},
                                {"c", ellipse.field_scale}});
  domain.reshape = [=](const Tensors& p) {
    fci::RotatingEllipse shape = ellipse;
    std::tie(shape.major_radius, shape.elongation, shape.iota, shape.field_scale) = std::tie(p[0], p[1], p[2], p[3]);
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
  domain.reshape = [=](const Tensors& p) {
    fci::IslandField shape = field;
    std::tie(shape.ellipse.major_radius, shape.ellipse.elongation, shape.ellipse.field_scale) =
        std::tie(p[0], p[1], p[2]);
    std::tie(shape.iota_inner, shape.iota_outer) = std::tie(p[3], p[4]);
    return fci::island_field(cells, shape);
  };
}

struct GeometryKind {
  std::string name;
  /// Sets the domain's shape parameters and `reshape`.
  void (*read)(const Key& table, const Cells& cells, FciDomain& domain);
};

void read_geometry(const Key& table, const Cells& cells, FciDomain& domain) {
  const std::vector<GeometryKind> kinds{{"slab", read_slab},
                                        {"shifted-torus", read_shifted_torus},
                                        {"rotating-ellipse", read_rotating_ellipse},
                                        {"island", read_island}};
  // Which keys are valid depends on the kind, so this one cannot wait for the check of the whole deck.
  if (!table["kind"].given()) table["kind"].refuse("is missing; it may be " + io::listed(names_of(kinds), "or"));
  domain.kind = table["kind"].one_of(names_of(kinds));
  std::ranges::find(kinds, domain.kind, &GeometryKind::name)->read(table, cells, domain);
}

/// The library's refusals know nothing of the deck.
template <class Action>
auto in_context(const std::string& context, const Action& action) try {
  return action();
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}", context, error.what()));
}

}  // namespace

const fci::Geometry& FciDomain::checked_geometry(const CompileOptions& options) const {
  in_context(context, [&] { fci::validate(geometry, options); });
  return geometry;
}

Model FciDomain::outline(const std::string& name, const std::vector<Parameter>& parameters,
                         const fci::Targets& targets) const {
  Model model{.title = fmt::format("{} ({}{})", name, targets.any() ? "open " : "", kind),
              .parameters = joined(shape_parameters, parameters),
              .make_cuts = std::bind_front(cuts_through, geometry, field_periods)};
  if (!geometry.axisymmetric)
    model.reals_per_cell = parallel == fci::Parallel::traced ? reals_with_maps : reals_without_maps;
  const fci::Grid& grid = geometry.grid;
  for (int axis = 0; axis < 3; ++axis) {
    model.axes.push_back({std::string(1, "xyz"[axis]), grid.cells[axis], grid.length(axis), grid.origin[axis]});
  }
  model.check_shape = [reshape = reshape](const Tensors& values) { fci::validate(reshape(values)); };
  if (geometry.toroidal) model.make_poincare_plot = std::bind_front(poincare_plot, geometry, field_periods, targets);
  return model;
}

Tensors FciDomain::own_parameters(const Tensors& all) const {
  return {all.begin() + std::ssize(shape_parameters), all.end()};
}

FciDomain read_fci_domain(Config& deck) {
  FciDomain domain{.context = deck["geometry"].context()};
  const Key model = deck["model"];
  if (model["scheme"].defaults_to("corrected").one_of({"corrected", "drbx"}) == "drbx")
    domain.scheme = fci::Scheme::drbx;
  if (model["parallel"].defaults_to("centred").one_of({"centred", "traced"}) == "traced")
    domain.parallel = fci::Parallel::traced;
  read_geometry(deck["geometry"], read_cells(deck["mesh"]), domain);
  const std::vector<double> values = read_parameters(deck, domain.shape_parameters);
  domain.geometry = in_context(deck["mesh"].context(), [&] { return domain.reshape({values.begin(), values.end()}); });
  return domain;
}

fci::Targets read_sheath_targets(const Key& geometry, const FciDomain& domain) {
  const fci::Grid& grid = domain.geometry.grid;
  fci::Targets targets;
  if (const Key radius = geometry["x_lim"]; radius.given()) {
    targets.limiter = radius.real();
    const double outer_row = grid.outer_wall() - grid.spacing[0] / 2;
    if (*targets.limiter >= outer_row) {
      radius.refuse(fmt::format("is {}, where it limits nothing: the outermost cells are at x = {:g}", *targets.limiter,
                                outer_row));
    }
  }
  if (domain.kind == "island") targets.wall = geometry["open"].defaults_to(true).boolean();
  if (domain.kind == "slab" && geometry["open"].defaults_to(false).boolean()) {
    if (targets.limiter) geometry["x_lim"].refuse("limits nothing in an open slab, where every line ends on a plate");
    targets.limiter = grid.inner_wall();
  }
  return targets;
}

}  // namespace wholestep::cli
