#include <doctest/doctest.h>

#include <algorithm>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/refine.h"
#include "frontends/bloch/refinement/restraints.h"
#include "tests/frontends/bloch/inputs.h"
#include "tests/support/numbers.h"

// What a user can say of particular atoms, domains and reflections.

namespace wholestep::testing {
namespace {

using namespace bloch;

/// Prop-2-en-1-ol with a methyl on C2, alone in a cube of 10 Å. O2 is a water that can accept the hydroxyl.
Structure methallyl_alcohol() {
  return {.cell = {{10, 10, 10}, {90, 90, 90}},
          .operators = {{}},
          .sites = {{"C1", 6, {0.370, 0.425, 0.5}, 1, 0.02},
                    {"C2", 6, {0.5, 0.5, 0.5}, 1, 0.02},
                    {"C3", 6, {0.5, 0.633, 0.5}, 1, 0.02},
                    {"C4", 6, {0.630, 0.425, 0.5}, 1, 0.02},
                    {"O1", 8, {0.385, 0.283, 0.5}, 1, 0.02},
                    {"O2", 8, {0.225, 0.165, 0.695}, 1, 0.02},
                    {"H9", 1, {0.630, 0.33, 0.5}, 1, 0.03}}};
}

gemmi::Vec3 place_of(const Structure& structure, const std::string& label) {
  const auto site = std::ranges::find(structure.sites, label, &Site::label);
  REQUIRE(site != structure.sites.end());
  return to_gemmi(times(direct_basis(structure.cell), site->position));
}

double angle_in(const Structure& structure, const std::string& a, const std::string& b, const std::string& c) {
  const gemmi::Vec3 middle = place_of(structure, b);
  return gemmi::deg((place_of(structure, a) - middle).angle(place_of(structure, c) - middle));
}

TEST_CASE("atoms are fixed, freed and made anisotropic by label, and a label overrules an element") {
  Settings settings;
  settings.refinement.fix = {.positions = {"C", "o2"}, .adp = {"all"}};
  settings.refinement.free = {.positions = {"C3"}, .adp = {"O1"}, .occupancy = {"O2"}};
  settings.refinement.anisotropic = {"O"};
  std::vector<int> counts(7);
  for (const Crystal crystal(methallyl_alcohol(), settings, or_silence({}));
       const Freedom& freedom : crystal.freedoms())
    counts[freedom.site] += freedom.redundant ? 0 : 1;
  // The fixed atoms hold the origin of P1, so no other loses a coordinate.
  CHECK(counts == std::vector{0, 0, 3, 0, 3 + 6, 1, 3});

  const auto error = [&] { return error_from([&] { Crystal(methallyl_alcohol(), settings, or_silence({})); }); };
  settings.refinement.free.positions = {"O2"};
  CHECK(mentions(error(), "refinement.fix.positions and refinement.free.positions both name O2"));
  settings.refinement.anisotropic = {"N1"};
  CHECK(mentions(error(), "refinement.anisotropic names N1, but the structure has no such atom"));
}

TEST_CASE("added hydrogens have the usual geometry, and follow the atoms that bear them") {
  Settings settings;
  settings.inputs.add_hydrogens = {{"C1 C3", 2}, {"C4", 3}, {"O1", 1}};
  const Crystal crystal(methallyl_alcohol(), settings, or_silence({}));
  Atoms bent = crystal.atoms();
  bent[1][2] += 0.01;
  for (const Structure& s : {crystal.structure(), with_atoms(crystal.structure(), crystal.idealised(bent))}) {
    CHECK(s.sites.size() == 6 + 8);
    CHECK(place_of(s, "H2C4").dist(place_of(s, "C4")) == doctest::Approx(1.09));
    CHECK(place_of(s, "H1O1").dist(place_of(s, "O1")) == doctest::Approx(0.98));
    CHECK(angle_in(s, "H1C4", "C4", "C2") == doctest::Approx(109.5));
    CHECK(angle_in(s, "H1C4", "C4", "H3C4") == doctest::Approx(109.5).epsilon(0.001));
    CHECK(angle_in(s, "H1C1", "C1", "H2C1") == doctest::Approx(108));
    CHECK(angle_in(s, "H1C1", "C1", "O1") == doctest::Approx(angle_in(s, "H2C1", "C1", "C2")));
    CHECK(angle_in(s, "H1C3", "C3", "H2C3") == doctest::Approx(120));
    CHECK(angle_in(s, "O1", "H1O1", "O2") > 170);
  }
  CHECK(place_of(crystal.structure(), "H1C3").z == doctest::Approx(5));
  CHECK(crystal.structure().sites.back().u_iso == doctest::Approx(1.2 * 0.02));
  for (const auto& [name, reason] : {std::pair{"C2", "leave no room"}, {"O2", "from the difference potential"}}) {
    settings.inputs.add_hydrogens = {{name, 1}};
    CHECK(mentions(error_from([&] { Crystal(methallyl_alcohol(), settings, or_silence({})); }), reason));
  }
}

TEST_CASE("restraints measure what they name, and have the gradients of finite differences") {
  Settings settings;
  settings.refinement.anisotropic = {"C1", "O1"};
  const Crystal crystal(methallyl_alcohol(), settings, or_silence({}));
  const Structure& s = crystal.structure();
  const Restraints restraints(crystal, {.distances = {{"C-C", {1.5, 0.01}}, {"O1 O2", {2.7, 0.1}}},
                                        .angles = {{"C2 C1 O", {110, 2}}},
                                        .displacements = {{"O2", {0.03, 0.005}}},
                                        .isotropic = {{"O", 0.01}},
                                        .similar = {{"C1 C2", 0.01}},
                                        .rigid = {{"C1 O1", 0.001}}});
  Atoms atoms = crystal.atoms();
  atoms[4][u_slot + 1] += 0.003;
  const std::vector<Restraints::Term> terms = restraints.residuals(atoms);
  REQUIRE(terms.size() == 3 + 1 + 1 + 1 + 6 + 6 + 1);
  const gemmi::Vec3 bond = (place_of(s, "O1") - place_of(s, "C1")).normalized();
  CHECK(terms[3].value == doctest::Approx((place_of(s, "O1").dist(place_of(s, "O2")) - 2.7) / 0.1));
  CHECK(terms[4].value == doctest::Approx((angle_in(s, "C2", "C1", "O1") - 110) / 2));
  CHECK(terms[5].value == doctest::Approx(-2));
  CHECK(terms[7].value == doctest::Approx((0.003 - 0.001) / 0.01));
  CHECK(terms.back().value == doctest::Approx(-3 * bond.y * bond.y));

  SparseAtoms change;
  for (int site = 0; site < atoms.size(); ++site)
    std::ranges::copy(elements(random_array(DType::float64, {slot_count}, site)),
                      change.emplace_back(AtomChange{site}).change.begin());
  Atoms direction(atoms.size());
  add_scaled(direction, 1, change);
  add_scaled(atoms, 1e-8, change);
  const std::vector<Restraints::Term> moved = restraints.residuals(atoms);
  for (std::size_t i = 0; i < terms.size(); ++i)
    CHECK(inner_product(direction, terms[i].gradient) ==
          doctest::Approx((moved[i].value - terms[i].value) / 1e-8).epsilon(1e-4));

  CHECK(mentions(error_from([&] { Restraints(crystal, {.angles = {{"C1 C3 C4", {120, 1}}}}); }), "restrains nothing"));
  CHECK(mentions(error_from([&] { Restraints(crystal, {.distances = {{"C1", {1, 1}}}}); }), "must name 2 atoms"));
}

TEST_CASE("least squares recovers tied occupancies and the fraction of a twin") {
  Inputs inputs = small_inputs(hydroxide(), 5);
  inputs.structure.sites[0].occupancy = inputs.structure.sites[1].occupancy = 0.7;
  inputs.structure.sites.push_back({"F", 9, {0.33, 0.10, 0.45}, 0.3, 0.015});
  inputs.settings.refinement.disorder = {{"anion", {{"A", {"O", "H"}}, {"B", {"F"}}}}};
  inputs.settings.sample.twins = {{"inverse", scaled(-1, identity3), 0.25}};
  inputs.observe();
  inputs.settings.sample.twins[0].fraction = 0.5;
  for (const int site : {0, 1, 3}) inputs.structure.sites[site].occupancy = 0.5;
  const Refinement result = least_squares(inputs);
  CHECK(result.ending == Ending::converged);
  CHECK(result.twin_fractions.at(0).value == doctest::Approx(0.25).epsilon(1e-3));
  CHECK(result.structure.sites[1].occupancy == doctest::Approx(0.7).epsilon(1e-3));
  CHECK(result.structure.sites[0].occupancy + result.structure.sites[3].occupancy == doctest::Approx(1));
  CHECK(result.uncertainties[0].occupancy == doctest::Approx(result.uncertainties[3].occupancy).scale(0));
}

TEST_CASE("a twin has the intensities of its domains, each simulated as a crystal of its own") {
  // Dauphiné's law is a twofold turn about c, which takes x, y, z to -x, -y, z.
  const Matrix3 law{{{-1, 0, 0}, {0, -1, 0}, {0, 0, 1}}};
  Inputs twinned = small_inputs(quartz(), 1);
  twinned.settings.inputs.isotropic_displacements_only = true;
  Inputs second = twinned;
  for (Site& site : second.structure.sites) site.position = times(law, site.position);
  twinned.settings.sample.twins = {{"dauphine", law, 1}};
  const auto intensities = [](Inputs inputs) {
    inputs.observe();
    std::vector<double> all;
    for (const Observation& each : inputs.measurements[0].frames[0].observations) all.push_back(each.intensity);
    return vector_of(all);
  };
  CHECK(relative_error(intensities(twinned), intensities(second)) < 1e-9);

  twinned.settings.sample.twins[0].law = {{{0, 0, 1}, {0, 1, 0}, {1, 0, 0}}};
  CHECK(mentions(twinned.error(), "does not take the lattice into itself"));
  twinned.settings.sample.twins[0].law = transposed(quartz().operators[1].rotation);
  CHECK(mentions(twinned.error(), "is a symmetry of the structure"));
}

TEST_CASE("outliers are reported, are left out on request, and stay out on resuming") {
  Inputs inputs = small_inputs(quartz(), 8);
  inputs.observe(1);
  std::vector<Observation>& spoilt = inputs.measurements[0].frames[2].observations;
  Observation& strongest =
      *std::ranges::max_element(inputs.measurements[0].frames[5].observations, {}, &Observation::intensity);
  strongest.intensity *= 1.5;
  for (std::size_t i = 0; i < spoilt.size(); ++i) spoilt[i].intensity *= i % 2 == 0 ? 1.5 : 0.6;
  const std::vector<Outlier> expected{{2}, {5, strongest.index}};
  const Refinement plain = least_squares(inputs);
  for (const Outlier& outlier : expected) CHECK(std::ranges::count(plain.outliers, outlier) == 1);
  CHECK(plain.left_out.empty());

  inputs.settings.refinement.outliers.reject = true;
  RefinementState saved;
  const Refinement screened =
      least_squares(inputs, {.progress = [&](const auto& now) { return saved = now.state(), true; }});
  CHECK(screened.left_out == plain.outliers);
  CHECK(screened.scores.pooled.reflections ==
        plain.scores.pooled.reflections - spoilt.size() - (plain.outliers.size() - 1));
  CHECK(plain.scores.pooled.goodness_of_fit.value() > 2);
  CHECK(screened.scores.pooled.goodness_of_fit.value() < 1.1);
  CHECK(least_squares(inputs, {.resume = saved}).parameters == screened.parameters);
}

}  // namespace
}  // namespace wholestep::testing
