#include <doctest/doctest.h>

#include <numbers>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/bonds.h"
#include "frontends/bloch/crystal/stereochemistry.h"
#include "frontends/bloch/infer.h"
#include "frontends/bloch/refine.h"
#include "tests/frontends/bloch/inputs.h"
#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

using namespace bloch;

/// A slab of this thickness, as one data file.
void observe_slab(Inputs& inputs, double thickness) {
  for (std::size_t i = 0; i < inputs.measurements[0].frames.size(); ++i) {
    Inputs single = inputs;
    Frame& frame = inputs.measurements[0].frames[i];
    single.measurements[0].frames = {frame};
    single.settings.sample.thicknesses = {thickness / std::cos(frame.alpha * std::numbers::pi / 180)};
    single.observe();
    frame = single.measurements[0].frames[0];
  }
}

TEST_CASE("least squares recovers a structure, its occupancies and a slab from exact data") {
  Inputs inputs = small_inputs(mixed_oxide(), 8);
  observe_slab(inputs, 240);
  inputs.structure.sites[0].occupancy = inputs.structure.sites[1].occupancy = 0.5;
  inputs.structure.sites[2] = {"O", 8, {0.315, 0.214, 0.297}, 1, 0.02};
  inputs.settings.refinement.trainable.occupancy = true;
  inputs.settings.refinement.thickness_model = ThicknessModel::slab;
  const Refinement result = least_squares(inputs);
  CHECK(result.ending == Ending::converged);
  CHECK(result.thicknesses.at(0).value == doctest::Approx(240).epsilon(1e-4));
  const Atoms truth = atoms_of(mixed_oxide());
  for (std::size_t site = 0; site < truth.size(); ++site) {
    for (int slot = 0; slot < slot_count; ++slot)
      CHECK(std::abs(atoms_of(result.structure)[site][slot] - truth[site][slot]) < 1e-4);
  }
  CHECK(result.uncertainties[0].position == Vector3{});
  CHECK(result.uncertainties[0].occupancy == result.uncertainties[1].occupancy);
  CHECK(result.uncertainties[0].u_iso == doctest::Approx(result.uncertainties[1].u_iso).scale(0));
}

TEST_CASE("standard uncertainties are the scatter of repeated experiments") {
  constexpr int repeats = 8;
  Inputs inputs = small_inputs(quartz(), 6);
  inputs.observe();
  const Structure truth = inputs.experiment().structure();
  std::vector<double> errors;
  std::vector<double> bond_errors;
  for (int seed = 0; seed < repeats; ++seed) {
    Inputs noisy = inputs;
    for (Frame& frame : noisy.measurements[0].frames) {
      const std::vector<double> draws =
          elements(random_array(DType::float64, {std::ssize(frame.observations)}, 1000 * seed + 100 + frame.alpha));
      for (std::size_t i = 0; i < draws.size(); ++i) {
        // Amplitudes with 1 % of noise, for which the weights are right.
        frame.observations[i].sigma = 1e-6 * frame.observations[i].intensity;
        frame.observations[i].intensity *= std::pow(1 + 0.01 * std::sqrt(3) * draws[i], 2);
      }
    }
    const Refinement result = least_squares(noisy);
    CHECK(std::abs(*result.scores.pooled.goodness_of_fit - 1) < 0.15);
    CHECK(result.losses.back() == doctest::Approx(*result.scores.pooled.wr_all));
    const Site& oxygen = result.structure.sites[1];
    const SiteUncertainties& su = result.uncertainties[1];
    errors.push_back((result.thicknesses[0].value - 300) / *result.thicknesses[0].uncertainty);
    errors.push_back((oxygen.u_iso - truth.sites[1].u_iso) / su.u_iso);
    for (int k = 0; k < 3; ++k) errors.push_back((oxygen.position[k] - truth.sites[1].position[k]) / su.position[k]);
    for (int k = 0; k < 6; ++k) errors.push_back(((*oxygen.u_aniso)[k] - (*truth.sites[1].u_aniso)[k]) / su.u_aniso[k]);
    const Estimate bond = stereochemistry(result.structure, result.position_covariance, {}).bonds.at(0).size;
    bond_errors.push_back((bond.value - stereochemistry(truth, {}, {}).bonds.at(0).size.value) / bond.uncertainty);
    CHECK(result.position_covariance[3 * 6 + 3] == doctest::Approx(su.position[0] * su.position[0]).scale(0));
    CHECK(result.uncertainties[0].u_aniso[3] == doctest::Approx(result.uncertainties[0].u_aniso[0] / 2).scale(0));
  }
  CHECK(std::abs(sqrt(mean(square(vector_of(errors)))).item() - 1) < 0.2);
  CHECK(std::abs(sqrt(mean(square(vector_of(bond_errors)))).item() - 1) < 0.5);
}

TEST_CASE("least squares fixes a floating origin, obeys restraints, and reports what it cannot do") {
  Inputs inputs = small_inputs(hydroxide(), 5);
  inputs.observe(1);
  inputs.structure.sites[1].position[0] -= 0.03;
  const Bond bond = bonds_of(inputs.structure, 1).at(0);
  const auto stretch = [&](const Refinement& result) {
    return std::abs(length(times(direct_basis(inputs.structure.cell), bond_vector(bond, atoms_of(result.structure)))) -
                    bond.length);
  };
  const Refinement free = least_squares(inputs);
  CHECK(free.ending == Ending::converged);
  CHECK(free.uncertainties[2].position[1] == 0);
  CHECK(stretch(free) > 0.03);
  inputs.settings.refinement.restraints.bonds = {.weight = 1, .sigma = 1e-4};
  const Refinement held = least_squares(inputs);
  CHECK(held.restraints == 2);
  CHECK(stretch(held) < 1e-3);

  inputs.settings.refinement.restraints = {};
  Inputs heavier = inputs;
  heavier.structure.sites[1].occupancy = 0.3;
  std::string warnings;
  (void)least_squares(heavier, {.warn = [&](const std::string& line) { warnings += line; }});
  CHECK(mentions(warnings, "the refined U of H is not positive definite"));

  inputs.structure.sites[1].occupancy = 0;
  CHECK(mentions(error_from([&] { least_squares(inputs); }), "singular: the data do not determine H"));
  inputs.measurements[0].frames.resize(1);
  inputs.measurements[0].frames[0].observations.resize(5);
  CHECK(
      mentions(error_from([&] { least_squares(inputs); }), "needs more reflections than parameters, but has 5 for 18"));
}

}  // namespace
}  // namespace wholestep::testing
