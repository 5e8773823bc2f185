#include <functional>

#include "frontends/plasma/vorticity.h"
#include "frontends/workflows/drbx/mesh.h"
#include "frontends/workflows/drbx/reader.h"

namespace wholestep::workflows::drbx {
namespace {

using plasma::Vorticity;

/// The peak resident memory of a run at 1024 x 1024.
constexpr int vorticity_reals = 55;

/// What the deck says.
struct VorticityDeck {
  Mesh mesh;
  Coefficient atomic_mass;
  Helmholtz::Wall wall = Helmholtz::Wall::zero_value;

  [[nodiscard]] Vorticity physics(const Numbers& numbers) const {
    const Metric metric = mesh.metric(mesh.points(), numbers);
    return {metric.dx, metric.dz, metric.g11, metric.g33, metric.field_strength, atomic_mass({}, numbers), wall};
  }
};

/// They work on the plane of x and z.
Equations vorticity_equations(const VorticityDeck& problem, const Numbers& numbers) {
  const Vorticity physics = problem.physics(numbers);
  const auto diagnostics = [=](const NamedTensors& at) -> NamedTensors {
    const auto [mean_square, energy, circulation] = physics.diagnostics(at["Vort"]);
    return {{"loss", mean_square}, {"energy", energy}, {"circulation", circulation}};
  };
  return {
      .from_grid = [](const Tensor& field) { return reshape(field, {field.shape()[0], field.shape()[2]}); },
      .to_grid = [](const Tensor& plane) { return expand_dims(plane, 1); },
      .rates = [=](const NamedTensors& at) { return NamedTensors{{"Vort", physics.rate(at["Vort"])}}; },
      .diagnostics = diagnostics,
      .derived_fields = [=](const NamedTensors& at) { return NamedTensors{{"phi", physics.potential(at["Vort"])}}; },
      .refolded = [=](const Variation& variation) { return vorticity_equations(problem, variation.numbers); }};
}

void read_switches(const Key& table) {
  if (table["type"].given()) table["type"].some_of({"vorticity"});
  Reader::expect_off(table["phi_dissipation"]);
  for (const char* term : {"exb_advection", "exb_advection_simplified"}) Reader::allow_only(table[term], true);
  for (const char* term :
       {"diamagnetic", "diamagnetic_polarisation", "bndry_flux", "poloidal_flows", "split_n0", "vort_dissipation",
        "collisional_friction", "phi_boundary_relax", "phi_sheath_dissipation", "damp_core_vorticity"}) {
    Reader::allow_only(table[term], false);
  }
}

}  // namespace

Translation read_vorticity(Reader& reader) {
  Config& deck = reader.deck;
  const Key table = deck["vorticity"];
  VorticityDeck problem{.mesh = Mesh(reader, {"dx", "dz", "J", "g11", "g33", "Bxy"}),
                        .atomic_mass = {table["average_atomic_mass"].defaults_to(2.0), uniform, Sign::positive}};
  if (problem.mesh.cells(1) != 1) deck["mesh"]["ny"].refuse("must be 1: the vorticity lies in the plane of x and z");
  read_switches(table);

  Translation translation = problem.mesh.outline("Electrostatic vorticity");
  System& system = translation.model.system;
  const Field field{"Vort", "vorticity"};
  translation.layout.component_labels = {"vorticity"};
  system.fields = {field};
  system.derived_fields = {{"phi", "potential"}};
  system.domain.whole_axes = names_of(system.domain.axes);
  system.domain.why_whole = "its grid is one plane, across which every stage of a step solves for the potential";

  system.diagnostics = {{"loss", "mean square vorticity"}, {"energy"}, {"circulation", "mean vorticity"}};
  system.reals_per_cell = vorticity_reals;
  translation.fields = {reader.initial_field(field, translation.model)};

  Settings physics;
  const bool zero_slope = reader.has_zero_slope(field, physics);
  if (zero_slope) problem.wall = Helmholtz::Wall::zero_slope;
  translation.layout.guards = {{.x = zero_slope ? Guards::mirror : Guards::odd}, {.x = Guards::odd_repeated}};
  translation.model.integrator = adaptive_steps(reader.adaptive_options({}, physics));
  reader.allow_only(deck.section("fields", field.name)["source"], 0.0);
  reader.ignore(deck["solver"]["mms"]);

  system.equations = [problem](const RunConstants& /*run*/) { return vorticity_equations(problem, {}); };
  translation.check = [problem, physics] {
    CheckedSettings settings{problem.mesh.check(problem.mesh.points()), physics};
    problem.atomic_mass.check({}, settings.physics);
    return settings;
  };
  return translation;
}

}  // namespace wholestep::workflows::drbx
