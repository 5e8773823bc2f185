#include "frontends/bloch/crystal/crystal.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/elements.h"
#include "frontends/bloch/refinement/restraints.h"
#include "frontends/io/crystal/symmetry_notation.h"
#include "tests/frontends/bloch/inputs.h"
#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

using namespace bloch;
using doctest::Approx;

std::vector<int> independent_slots(const Crystal& crystal, int site) {
  std::vector<int> slots;
  for (const Freedom& freedom : crystal.freedoms()) {
    if (freedom.site == site && !freedom.redundant) slots.push_back(freedom.slot);
  }
  return slots;
}

/// With every freedom changed a little, each by another amount.
Atoms shaken(const Crystal& crystal) {
  Atoms atoms = crystal.atoms();
  double phase = 0;
  for (const Freedom& freedom : crystal.freedoms()) add_scaled(atoms, 0.004 * std::sin(++phase), freedom.effect);
  return atoms;
}

TEST_CASE("elements are known by symbol, radius and scattering factor") {
  for (int z = 1; z <= last_element; ++z) {
    CHECK(atomic_number(element_symbol(z)) == z);
    CHECK(covalent_radius(z) > 0.25);
    CHECK(scattering_factor(z, 0) > scattering_factor(z, 1));
  }
  CHECK(atomic_number("SI") == 14);
  CHECK(atomic_number("D") == hydrogen);
  for (const char* other : {"Xx", "Sil", "O-", "Nh", ""}) CHECK(!atomic_number(other));
  CHECK(covalent_radius(atomic_number("Lu").value()) == Approx(1.87));
  CHECK(covalent_radius(atomic_number("Hf").value()) == Approx(1.75));
  // For hydrogen f(0) is the Bohr radius.
  CHECK(scattering_factor(hydrogen, 0) == Approx(0.5292).epsilon(1e-3));
}

TEST_CASE("an atom that is forced isotropic takes U_eq, which is not the mean diagonal in a hexagonal cell") {
  Inputs inputs = small_inputs(quartz(), 1);
  inputs.structure.sites[1].u_aniso = {0.02, 0.02, 0.02, 0, 0, 0};
  inputs.settings.inputs.isotropic_displacements_only = true;
  const Site oxygen = inputs.experiment().structure().sites[1];
  CHECK(!oxygen.u_aniso);
  CHECK(std::abs(oxygen.u_iso - 0.024444) < 1e-6);
}

TEST_CASE("a special position keeps its symmetry, and its earliest components of U are the free ones") {
  Inputs inputs = small_inputs(quartz(), 1);
  inputs.structure.sites[0].u_aniso->at(3) = 0.001;
  const Experiment experiment = inputs.experiment();
  CHECK(experiment.atoms_in_cell() == 9);
  CHECK(independent_slots(experiment.crystal(), 0) == std::vector{1, 3, 4, 5, 7});
  const Atom silicon = shaken(experiment.crystal())[0];
  const Displacements u = displacements_of(silicon);
  CHECK(silicon[0] == 0);
  CHECK(silicon[2] == 5.0 / 6);
  CHECK(std::abs(u[3] - u[0] / 2) < 1e-15);
  CHECK(std::abs(u[5] - u[4] / 2) < 1e-15);

  inputs.structure.sites[0].position = {0.47, 0.47, 0};
  CHECK(independent_slots(inputs.experiment().crystal(), 0) == std::vector{0, 3, 5, 6, 7});
}

/// Of one site in P 63/m m c.
Site settled(const Vector3& position, double occupancy) {
  const Structure stated{{{3.16, 3.16, 12.3}, {90, 90, 120}},
                         io::operators_of_hall_symbol("-P 6c 2c").value(),
                         {{"Mo", 42, position, occupancy, 0.01}}};
  return Crystal(stated, {}, or_silence({})).structure().sites.at(0);
}

TEST_CASE("a rounded special position is made exact, and a split site stays split") {
  const auto lands_on = [](const Vector3& stated, double occupancy, const Vector3& exact) {
    return length(minus(settled(stated, occupancy).position, exact)) < 1e-12;
  };
  for (const double occupancy : {1.0, 0.2}) {
    for (const auto& [x, y] : {std::pair{0.333, 0.667}, {0.33, 0.67}, {0.333, 0.666}, {0.33, 0.66}, {0.3333, 0.6667}}) {
      CAPTURE(x);
      CHECK(lands_on({x, y, 0.6213}, occupancy, {1.0 / 3, 2.0 / 3, 0.6213}));
    }
    const Vector3 on_mirror = settled({0.167, 0.333, 0.25}, occupancy).position;
    CHECK(std::abs(2 * on_mirror[0] - on_mirror[1]) < 1e-12);
  }
  CHECK(lands_on({0.333, 0.667, 0.247}, 0.5, {1.0 / 3, 2.0 / 3, 0.247}));
  CHECK(lands_on({0.3362, 0.6724, 0.25}, 0.33, {0.3362, 0.6724, 0.25}));
  CHECK(lands_on({0.3362, 0.6724, 0.25}, 1, {1.0 / 3, 2.0 / 3, 0.25}));
  CHECK(lands_on({0, 0, 0.01}, 0.5, {0, 0, 0.01}));
}

TEST_CASE("atoms that overlap are refused by name, unless they are alternatives") {
  CHECK(
      mentions(error_from([] { (void)settled({0, 0, 0.02}, 1); }), "Mo overlaps its own image: they are 0.49 Å apart"));
  CHECK(mentions(error_from([] { (void)settled({0.36, 0.72, 0.25}, 0.5); }), "add up to 1.5"));
  Inputs inputs = small_inputs(quartz(), 1);
  std::vector<Site>& sites = inputs.structure.sites;
  sites.push_back({"F", 9, image(inputs.structure.operators[1], plus(sites[1].position, {0, 0, 0.1})), 0.4, 0.01});
  CHECK(mentions(inputs.error(), "O overlaps F: they are 0.54 Å apart, and the occupancies there add up to 1.4"));
  sites[1].occupancy = 0.6;
  CHECK(inputs.warnings() == "");
}

TEST_CASE("a U that is missing, zero or not positive definite gives way to a sensible one, in one line") {
  Inputs inputs = small_inputs(hydroxide(), 1);
  std::vector<Site>& sites = inputs.structure.sites;
  sites[0].u_aniso->at(3) = 0.05;
  sites[1].u_iso = 0;
  sites[2].u_iso = -0.002;
  const Structure used = inputs.experiment().structure();
  CHECK(is_positive_definite(used.sites[0].u_aniso.value()));
  CHECK(used.sites[0].u_iso == Approx(u_equivalent(used.cell, *sites[0].u_aniso)).scale(0));
  CHECK(used.sites[1].u_iso == Approx(0.03));
  CHECK(used.sites[2].u_iso == Approx(0.01));
  CHECK(mentions(inputs.warnings(), "H 0.03, S 0.01: these atoms start from this U_eq"));
  CHECK(std::ranges::count(inputs.warnings(), '\n') == 1);

  inputs = small_inputs(mixed_oxide(), 1);
  inputs.structure.sites[0].u_iso = 0;
  CHECK(inputs.experiment().structure().sites[0].u_iso == Approx(0.008));
}

TEST_CASE("the strongest scatterer holds the origin along a polar axis") {
  const Experiment experiment = small_inputs(hydroxide(), 1).experiment();
  CHECK(independent_slots(experiment.crystal(), 1) == std::vector{0, 1, 2, 3});
  CHECK(independent_slots(experiment.crystal(), 2) == std::vector{0, 2, 3});
}

TEST_CASE("an atom that is listed again at an equivalent place is never counted twice") {
  Inputs inputs = small_inputs(quartz(), 1);
  Site& repeat = inputs.structure.sites.emplace_back(inputs.structure.sites[1]);
  repeat.label = "O2";
  repeat.position = plus(image(inputs.structure.operators[4], repeat.position), {1, 0, -2});
  CHECK(inputs.experiment().atoms_in_cell() == 9);
  CHECK(mentions(inputs.warnings(), "O2 repeats O at an equivalent place"));
  repeat.position[0] += 0.002;
  CHECK(inputs.experiment().atoms_in_cell() == 9);
  repeat.position[0] -= 0.002;
  repeat.atomic_number = 9;
  CHECK(inputs.error() == "O2 is in the same place as O, and their occupancies add up to 2.000");
}

TEST_CASE("sites in one place move as one, keep the sum of their occupancies, and share a U only if it is the same") {
  Inputs inputs = small_inputs(quartz(), 1);
  inputs.settings.refinement.trainable.occupancy = true;
  const SymmetryOperator op = inputs.structure.operators[1];
  inputs.structure.sites[1].occupancy = 0.75;
  inputs.structure.sites.push_back({"F", 9, image(op, inputs.structure.sites[1].position), 0.2, 0.05});
  CHECK(inputs.experiment().structure().sites[2].u_iso == Approx(0.05));
  CHECK(independent_slots(inputs.experiment().crystal(), 2) == std::vector{u_slot, occupancy_slot});
  const Cell& cell = inputs.structure.cell;
  inputs.structure.sites[2].u_aniso =
      from_u_star(cell, congruent(op.rotation, u_star(cell, *quartz().sites[1].u_aniso)));
  const Experiment experiment = inputs.experiment();
  const Structure moved = with_atoms(experiment.structure(), shaken(experiment.crystal()));
  const Site& oxygen = moved.sites[1];
  const Site& fluorine = moved.sites[2];
  CHECK(length(minus(image(op, oxygen.position), fluorine.position)) < 1e-14);
  CHECK(fluorine.u_iso == Approx(oxygen.u_iso).epsilon(1e-12));
  CHECK(fluorine.u_aniso->at(0) == Approx(oxygen.u_aniso->at(1)).epsilon(1e-12));
  CHECK(fluorine.occupancy != 0.2);
  CHECK(oxygen.occupancy + fluorine.occupancy == Approx(0.95).epsilon(1e-12));
}

TEST_CASE("bonds are found through symmetry and lattice translations, once for each kind") {
  const std::vector<Bond> of_silicon = bonds_of(quartz(), 0);
  REQUIRE(of_silicon.size() == 2);
  for (const Bond& bond : of_silicon) CHECK(std::abs(bond.length - 1.61) < 0.02);
  CHECK(bonds_of(quartz(), 1).size() == 2);

  const Structure chain{{{1.5, 9, 9}, {90, 90, 90}}, {{}}, {{"C", 6, {7.3, 0, 0}, 1, 0.01}}};
  REQUIRE(bonds_of(chain, 0).size() == 1);
  CHECK(bonds_of(chain, 0)[0].length == Approx(1.5));
}

TEST_CASE("a riding hydrogen follows the image of its parent, with 1.2 times its U") {
  Inputs inputs = small_inputs(hydroxide(), 1);
  inputs.settings.refinement.hydrogens = Hydrogens::riding;
  const Experiment experiment = inputs.experiment();
  const Atoms atoms = shaken(experiment.crystal());
  const Bond bond = bonds_of(inputs.structure, 1).at(0);
  CHECK(bond.op.rotation != identity3);
  CHECK(independent_slots(experiment.crystal(), 1).empty());
  CHECK(position_of(atoms[1]) != inputs.structure.sites[1].position);
  CHECK(length(minus(bond_vector(bond, atoms), bond_vector(bond, atoms_of(inputs.structure)))) < 1e-14);
  const Displacements signs{1, 1, 1, -1, 1, -1};
  for (int k = 0; k < 6; ++k) CHECK(std::abs(atoms[1][u_slot + k] - 1.2 * signs[k] * atoms[0][u_slot + k]) < 1e-15);

  inputs.structure.sites[1].position = {0.5, 0.4, 0.9};
  CHECK(mentions(inputs.warnings(), "H is bonded to no atom"));
  inputs.settings.inputs.load_hydrogens = false;
  CHECK(inputs.experiment().structure().sites.size() == 2);
}

TEST_CASE("bond restraints have their closed forms") {
  const Structure pair{
      {{10, 10, 10}, {90, 90, 90}}, {{}}, {{"C", 6, {0.95, 0, 0}, 1, 0.01}, {"O", 8, {0.07, 0, 0}, 1, 0.01}}};
  const Experiment experiment = small_inputs(pair, 1).experiment();
  Atoms atoms = experiment.crystal().atoms();
  const Restraints harmonic(experiment.crystal(), {.bonds = {.weight = 4}});
  const Restraints flat(experiment.crystal(), {.bonds = {.weight = 4, .form = RestraintForm::flat}});
  CHECK(Restraints(experiment.crystal(), {}).size() == 0);
  atoms[1][0] -= 0.001;
  CHECK(flat.penalties(atoms).at(0).value == 0);
  atoms[1][0] -= 0.005;
  CHECK(harmonic.penalties(atoms).at(0).value == Approx(4 * 3 * 3));
  CHECK(harmonic.residuals(atoms).at(0).value == Approx(2 * -3));
  CHECK(flat.penalties(atoms).at(0).value == Approx(4 * 0.04));
  CHECK(flat.residuals(atoms).at(0).value == Approx(2 * -2));
  CHECK(inner_product({{}, make_atom({1, 0, 0})}, flat.penalties(atoms).at(0).gradient) == Approx(-40));
}

TEST_CASE("a structure that makes no sense is refused, with the cause") {
  const auto error = [](const auto& change) {
    Inputs inputs = small_inputs(quartz(), 1);
    change(inputs.structure);
    return inputs.error();
  };
  CHECK(mentions(error([](Structure& s) { s.sites[1].occupancy = -1; }), "occupancy must be at least 0"));
  CHECK(mentions(error([](Structure& s) { s.sites[1].atomic_number = 110; }), "no scattering factor"));
  CHECK(mentions(error([](Structure& s) { s.operators.pop_back(); }), "do not form a group"));
  CHECK(mentions(error([](Structure& s) { s.operators.clear(); }), "do not include x,y,z"));
  CHECK(error([](Structure& s) { s.sites.clear(); }) == "the structure has no atoms");
}

TEST_CASE("disorder groups bond and ride only within themselves, and riders follow their parents' occupancies") {
  Structure structure{{{10, 10, 10}, {90, 90, 90}},
                      {{}},
                      {{"H1B", 1, {0.11, 0.2, 0.1}, 0.2, 0.02, {}, {"A", "2"}},
                       {"C1A", 6, {0.1, 0.12, 0.1}, 0.6, 0.01, {}, {"A", "1"}},
                       {"C1B", 6, {0.17, 0.12, 0.1}, 0.4, 0.01, {}, {"A", "2"}}}};
  CHECK(bonds_of(structure, 1).empty());
  Settings settings{.refinement = {.trainable = {.occupancy = true}, .hydrogens = Hydrogens::riding}};
  for (const bool in_one_place : {false, true}) {
    if (in_one_place) structure.sites[2].position = structure.sites[1].position;
    const Crystal crystal(structure, settings, or_silence({}));
    const Atoms atoms = shaken(crystal);
    CHECK(crystal.ties().back().parent == 2);
    CHECK(independent_slots(crystal, 0).empty());
    CHECK(atoms[2][occupancy_slot] != 0.4);
    CHECK(atoms[0][occupancy_slot] == Approx(atoms[2][occupancy_slot] / 2).epsilon(1e-12));
    CHECK(atoms[0][0] - atoms[2][0] == Approx(0.11 - structure.sites[2].position[0]).epsilon(1e-12));
  }

  structure.operators.push_back({scaled(-1, identity3)});
  structure.sites = {{"C", 6, {0.07, 0, 0}, 0.5, 0.01, {}, {"", "1"}}};
  CHECK(bonds_of(structure, 0).size() == 1);
  structure.sites[0].disorder.group = "-1";
  CHECK(bonds_of(structure, 0).empty());
}

}  // namespace
}  // namespace wholestep::testing
