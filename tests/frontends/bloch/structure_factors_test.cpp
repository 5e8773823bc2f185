#include "frontends/bloch/potential/structure_factors.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <gemmi/unitcell.hpp>
#include <numbers>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/comparison/view.h"
#include "frontends/bloch/elements.h"
#include "tests/frontends/bloch/inputs.h"
#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

using namespace bloch;
using std::numbers::pi;

StructureFactors factors_to(const Experiment& experiment, double limit) {
  const Structure& structure = experiment.structure();
  return {experiment, {reciprocal_basis(structure.cell), limit, centrings(structure.operators)}};
}

/// Over every operator, with no merging of images, and with gemmi's geometry of the cell.
std::complex<double> direct_sum(const Structure& structure, const Miller& h, const Vector3& origin) {
  const auto& [lengths, angles] = structure.cell;
  const gemmi::UnitCell cell(lengths[0], lengths[1], lengths[2], angles[0], angles[1], angles[2]);
  const double g_squared = cell.calculate_1_d2(h);
  std::complex<double> total;
  for (const Site& site : structure.sites) {
    const gemmi::Fractional x(to_gemmi(site.position));
    std::complex<double> sum;
    int coincident = 0;
    for (const SymmetryOperator& op : structure.operators) {
      const gemmi::Fractional y(to_gemmi(op.rotation).multiply(x) + to_gemmi(op.translation));
      if ((y - x).wrap_to_zero().length() < 1e-9) ++coincident;
      const gemmi::Vec3 k = to_gemmi(op.rotation).left_multiply(to_gemmi(h));
      const auto u = std::bit_cast<gemmi::SMat33<double>>(site.u_aniso.value_or(Displacements{}));
      const double square =
          site.u_aniso ? u.r_u_r(gemmi::Vec3(k.x * cell.ar, k.y * cell.br, k.z * cell.cr)) : site.u_iso * g_squared;
      sum += std::polar(std::exp(-2 * pi * pi * square), 2 * pi * (dot(h, plain(y)) - dot(h, origin)));
    }
    total += site.occupancy / coincident * scattering_factor(site.atomic_number, g_squared) * sum;
  }
  return total / cell.volume;
}

/// beta f', by the midpoint rule in Cartesian coordinates that are stretched to cover the plane.
double plane_integral(int element, double g, double b) {
  constexpr int points = 300;
  double total = 0;
  for (int i = 0; i < points * points; ++i) {
    const double s = 9.0 * (i % points + 0.5) / points;
    const double t = 9.0 * (std::floor(1.0 * i / points) + 0.5) / points;
    const double x = std::sinh(s) / 2;
    const double y = std::sinh(t) / 2;
    total += std::cosh(s) * std::cosh(t) * scattering_factor(element, std::pow(x + g / 2, 2) + y * y) *
             scattering_factor(element, std::pow(x - g / 2, 2) + y * y) *
             -std::expm1(-b / 2 * (x * x + y * y - g * g / 4));
  }
  return 0.0242631024 / 2 * total * std::pow(9.0 / points, 2);
}

void check_against_direct_sum(const Structure& structure, const Vector3& origin) {
  const Experiment experiment = small_inputs(structure, 1).experiment();
  const Potential potential = factors_to(experiment, 2).potential(experiment.crystal().atoms());
  const double factor = experiment.illumination(0).electron.gamma / pi;
  CHECK(potential.real == (origin != Vector3{}));
  CHECK(potential.table->reflections().size() > Scattering::chunk_size);
  CHECK(experiment.illumination(0).mean_potential ==
        doctest::Approx(factor * direct_sum(structure, {}, origin).real()).epsilon(1e-12).scale(0));
  // What the table leaves out must vanish, so the lowest reflections are added to those that it lists.
  std::vector<Miller> reflections = potential.table->reflections();
  for (int i = 0; i < 27; ++i) reflections.push_back({i / 9, i / 3 % 3, i % 3});
  std::vector<std::complex<double>> actual;
  std::vector<std::complex<double>> expected;
  for (const Miller& listed : reflections) {
    for (const Miller& h : {listed, Miller{-listed[0], -listed[1], -listed[2]}}) {
      actual.push_back(potential.at(h));
      expected.push_back(factor * direct_sum(structure, h, origin));
    }
  }
  CHECK(relative_error(Array({std::ssize(actual)}, actual), Array({std::ssize(expected)}, expected)) < 1e-13);
}

TEST_CASE("structure factors are the direct sum, measured from any inversion centre") {
  check_against_direct_sum(quartz(), {});
  check_against_direct_sum(hydroxide(), {});
  check_against_direct_sum(mixed_oxide(), {0.125, 0, 0});
}

/// The group that these generate.
std::vector<SymmetryOperator> closure(const std::vector<SymmetryOperator>& generators) {
  std::vector<SymmetryOperator> group{{}};
  for (std::size_t i = 0; i < group.size(); ++i) {
    for (const SymmetryOperator& generator : generators) {
      const SymmetryOperator op{times(generator.rotation, group[i].rotation), image(generator, group[i].translation)};
      const auto same = [&](const auto& old) {
        return old.rotation == op.rotation && same_place(old.translation, op.translation);
      };
      if (std::ranges::none_of(group, same)) group.push_back(op);
    }
  }
  return group;
}

TEST_CASE("images merge correctly in Fd-3m, whose inversion centre is off the origin, and in R3") {
  const Structure spinel{
      .cell = {{8.08, 8.08, 8.08}, {90, 90, 90}},
      .operators = closure({{identity3, {0, 0.5, 0.5}},
                            {{{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}}},
                            {{{{0, 1, 0}, {-1, 0, 0}, {0, 0, -1}}}},
                            {scaled(-1, identity3), {0.25, 0.25, 0.25}}}),
      .sites = {{"Mg", 12, {0, 0, 0}, 1, 0.005},
                {"Al", 13, {0.625, 0.625, 0.625}, 1, 0, {{0.004, 0.004, 0.004, 0.001, 0.001, 0.001}}},
                {"O", 8, {0.387, 0.387, 0.387}, 1, 0.006}}};
  const Structure trigonal{
      .cell = {{5.1, 5.1, 13.9}, {90, 90, 120}},
      .operators = closure({{identity3, {2.0 / 3, 1.0 / 3, 1.0 / 3}}, {quartz().operators[1].rotation}}),
      .sites = {{"Nb", 41, {0, 0, 0.02}, 1, 0.005}, {"O", 8, {0.05, 0.34, 0.06}, 1, 0.008}}};
  CHECK(spinel.operators.size() == 192);
  CHECK(small_inputs(spinel, 1).experiment().atoms_in_cell() == 56);
  check_against_direct_sum(
      spinel,
      scaled(0.5,
             std::ranges::find(spinel.operators, scaled(-1, identity3), &SymmetryOperator::rotation)->translation));
  check_against_direct_sum(trigonal, {});
}

TEST_CASE("a cell of twelve repeats has only every twelfth reflection") {
  const std::vector<Vector3> repeats = centrings(closure({{identity3, {1.0 / 12, 0, 0}}}));
  const ReflectionTable table(identity3, 1, repeats);
  for (int h = 0; h <= 24; ++h) CHECK(table.allows({h, 1, 0}) == (h % 12 == 0));
}

TEST_CASE("an atom at a quarter has a phase of +90 degrees, and the table reaches every difference of beams (X12)") {
  Inputs inputs = small_inputs({{{5, 5, 4}, {90, 90, 120}}, {{}}, {{"Si", 14, {0.25, 0, 0}, 1, 0.01}}}, 1);
  inputs.measurements[0].ub = reciprocal_basis(inputs.structure.cell);
  const Miller g{8, -4, 0};
  inputs.settings.blochwave = {.g_max = length(times(inputs.measurements[0].ub, g)) + 1e-9, .sg_max = 0.05};
  const Experiment experiment = inputs.experiment();
  const std::array views{make_view(experiment, experiment.nominal_alignments().front())};
  for (const StructureFactors& factors : {StructureFactors(experiment, reflections_for(experiment, views)),
                                          factors_to(experiment, 2 * inputs.settings.blochwave.g_max)}) {
    const Potential potential = factors.potential(experiment.crystal().atoms());
    CHECK(std::arg(potential.at({1, 0, 0})) == doctest::Approx(pi / 2));
    CHECK(std::abs(potential.at({16, -8, 0})) > 0);
  }
}

TEST_CASE("absorption is the plane integral, which the clamped model holds to its ranges") {
  const std::vector<int> atoms{8, 55, 82};
  const std::vector<double> b{0.05, 1.5, 9};
  const std::vector<double> g{0, 0.3, 1.1, 2.5, 4};
  const auto factors = [&](AbsorptionModel model) {
    return elements(absorptive_factors(tabulate_absorption(atoms, 4), model, vector_of(b), square(vector_of(g))));
  };
  const std::vector<double> plain = factors(AbsorptionModel::integral);
  const std::vector<double> clamped = factors(AbsorptionModel::clamped);
  for (std::size_t i = 0; i < plain.size(); ++i) {
    const std::size_t atom = i / g.size();
    const double at = g[i % g.size()];
    const double held = std::clamp(b[atom], 0.1, 4.0);
    const double allowed = 1e-5 * forward_absorptive_factor(atoms[atom], AbsorptionModel::clamped, b[atom]);
    CHECK(std::abs(plain[i] - plane_integral(atoms[atom], at, b[atom])) * std::exp(-b[atom] * at * at / 4) < allowed);
    CHECK(std::abs(clamped[i] - std::max(plane_integral(atoms[atom], at, held), 0.0)) * std::exp(-held * at * at / 4) <
          allowed);
  }
  CHECK(plain.back() < 0);
}

TEST_CASE("both derivatives of an absorbing potential agree with finite differences") {
  Inputs inputs = small_inputs(quartz(), 1);
  inputs.settings.blochwave.absorption = true;
  const Experiment experiment = inputs.experiment();
  const StructureFactors factors = factors_to(experiment, 1.5);
  const Atoms& start = experiment.crystal().atoms();
  SparseAtoms change{{0}, {1}};
  for (auto& [site, atom] : change)
    std::ranges::copy(elements(random_array(DType::float64, {slot_count}, site)), atom.begin());
  const auto moved = [&](Atoms atoms, double amount) {
    add_scaled(atoms, amount, change);
    return atoms;
  };
  const auto values = [&](double amount) { return factors.potential(moved(start, amount)).values; };
  const Tensor slope = (values(1e-7) - values(-1e-7)) / 2e-7;
  const Array cotangent = random_array(DType::complex128, slope.shape(), 3);
  const Tensor gradient = staged::vjp(std::cref(factors), as_tensor(start)).second(cotangent);
  CHECK(sum(gradient * as_tensor(moved(Atoms(start.size()), 1))).item() ==
        doctest::Approx(sum(real(conj(cotangent) * slope)).item()).epsilon(1e-7));

  // Two intensities, of which only the second depends on the potential.
  const Rocking rocking{.wanted = {{}, {}}};
  const std::shared_ptr<const ReflectionTable> table = factors.potential(start).table;
  Linearisation each(*table, {&rocking});
  std::complex<double> expected;
  for (int entry = 0; entry < 2 * table->reflections().size(); ++entry) {
    const std::complex<double> value = cotangent.values<std::complex<double>>()[entry];
    each.by_entry(entry)[1] = value;
    expected += std::conj(value) * slope.array().values<std::complex<double>>()[entry];
  }
  const std::vector<Atoms> gradients = factors.pull_back_each(start, 0, each);
  CHECK(inner_product(gradients[0], change) == 0);
  CHECK(inner_product(gradients[1], change) == doctest::Approx(expected.real()).epsilon(1e-4));
}

}  // namespace
}  // namespace wholestep::testing
