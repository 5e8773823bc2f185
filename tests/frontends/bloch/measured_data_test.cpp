#include <doctest/doctest.h>

#include <algorithm>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/arrays.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/comparison/residuals.h"
#include "frontends/bloch/comparison/scoring.h"
#include "frontends/bloch/infer.h"
#include "frontends/bloch/preprocess.h"
#include "frontends/bloch/refinement/parametrisation.h"
#include "tests/frontends/bloch/references.h"
#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

using namespace bloch;

void keep_rotations(Inputs& inputs, const Array& rotations) {
  for (int rotation = 0; rotation < inputs.measurements[0].frames.size(); ++rotation) {
    if (std::ranges::count(integers(rotations), rotation) == 0) {
      inputs.settings.blochwave.ignore_orientations.push_back(rotation);
    }
  }
}

std::vector<double> r_factors(const PooledScore& pooled) {
  return {pooled.r_obs.value(), pooled.r_all.value(), pooled.wr_all.value()};
}

Scores check_every_rotation(const Experiment& experiment, const Reference& reference) {
  Simulator simulator(experiment, experiment.nominal_alignments());
  const Simulation simulation = simulator.simulate(simulator.start());
  Scores scores = score(simulator, simulation, 0);
  std::map<std::string, std::vector<double>> own;
  for (const RotationScore& rotation : scores.rotations) {
    own["wr2"].push_back(rotation.wr2.value());
    own["robs"].push_back(rotation.robs.value());
    own["n_scored"].push_back(rotation.scored);
  }
  for (const ScoredReflection& reflection : scores.reflections) {
    own["rotation"].push_back(reflection.rotation);
    own["hkl"].insert(own["hkl"].end(), reflection.index.begin(), reflection.index.end());
  }
  for (const Array& each : simulation.intensities) std::ranges::copy(elements(each), std::back_inserter(own["icalc"]));
  for (const char* name : {"n_scored", "rotation", "hkl"}) CHECK(gap(own[name], reference.at(name)) == 0);
  for (const char* name : {"wr2", "robs"}) CHECK(gap(own[name], reference.at(name)) < 5e-5);
  CHECK(relative_gap(own["icalc"], reference.at("icalc")) < 5e-4);
  int programs = 0;
  for (const Report& report : experiment.reports())
    programs += std::ranges::count(report.phases, "record", &Report::Phase::name);
  CHECK(programs < scores.rotations.size() / 4);
  return scores;
}

TEST_CASE("every rotation of albite and glycine matches diffBloch, and pools to the known R factors") {
  struct Known {
    std::string name;
    std::vector<double> r_factors;
    std::vector<double> means;
    int observed = 0;
  };
  for (const Known& known : {Known{"albite", {0.1046, 0.2154, 0.1183}, {0.1278, 0.1068}, 894},
                             Known{"glycine", {0.1076, 0.1200, 0.1321}, {0.1395, 0.1069}, 1527}}) {
    const std::optional<Reference> reference = bloch_reference(known.name + "_all");
    if (!reference) return;
    for (const DType precision : {DType::float64, DType::float32}) {
      INFO(known.name, " in ", to_string(precision));
      const Experiment experiment = shared_inputs(known.name, {"blochwave.solver=auto"}).experiment(precision);
      const Scores scores = check_every_rotation(experiment, *reference);
      CHECK(gap(r_factors(scores.pooled), vector_of(known.r_factors)) < 6e-5);
      CHECK(gap({scores.mean_wr2.value(), scores.mean_robs.value()}, vector_of(known.means)) < 6e-5);
      CHECK(scores.pooled.observed == known.observed);
    }
  }
}

TEST_CASE("Jana's own list for albite pools to its R factors, and is close to ours") {
  const std::optional<Reference> jana = bloch_reference("albite_jana");
  if (!jana) return;
  const std::vector<int> rotations = integers(jana->at("rotation"));
  const std::vector<Miller> indices = triples(jana->at("hkl"));
  const auto column = [&](const char* name) { return jana->at(name).values<double>(); };
  Pool pool(0);
  std::map<std::pair<int, Miller>, double> theirs;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    pool.add({indices[i], column("iobs")[i], column("sigma")[i]}, column("icalc")[i]);
    theirs[{rotations[i], indices[i]}] = std::sqrt(column("icalc")[i]);
  }
  CHECK(gap(r_factors(pool.result()), jana->at("r_this_crystal")) < 6e-5);

  const Experiment experiment = shared_inputs("albite").experiment(DType::float32);
  CHECK(gap(experiment.settings().sample.thicknesses, jana->at("thickness")) < 0.5);
  double differences = 0;
  double amplitudes = 0;
  const Scores scores = infer(experiment, experiment.nominal_alignments());
  for (const ScoredReflection& ours : scores.reflections) {
    const auto found = theirs.find({ours.rotation, ours.index});
    if (found == theirs.end()) continue;
    differences += std::abs(std::sqrt(ours.calculated) - found->second);
    amplitudes += found->second;
  }
  CHECK(differences / amplitudes < 0.06);
}

TEST_CASE("the thickness and orientation searches match diffBloch") {
  const std::optional<Reference> scan = bloch_reference("albite_thickness");
  if (!scan) return;
  const Reference search = bloch_reference("orientation_search").value();
  for (const DType precision : {DType::float64, DType::float32}) {
    for (const std::string residual : {"wr2", "robs"}) {
      Inputs inputs =
          shared_inputs("albite", {"preprocess.optimize_thickness=true", "preprocess.optimize_orientation=false",
                                   "loss_metrics.residual=" + residual});
      keep_rotations(inputs, scan->at("rotations"));
      const Preprocessing found = preprocess(inputs.experiment(precision)).value();
      CHECK(gap(found.thickness_grid, scan->at("thickness")) < 1e-9);
      CHECK(gap(found.thickness_residuals.at(0), scan->at(residual)) < 5e-5);
    }
    for (const std::string name : {"albite", "glycine"}) {
      INFO(name, " in ", to_string(precision));
      Inputs inputs = shared_inputs(name, {"preprocess.orientation.nelder_mead.max_iterations=20"});
      keep_rotations(inputs, search.at(name + "_rotations"));
      const Experiment experiment = inputs.experiment(precision);
      std::vector<Alignment> alignments = preprocess(experiment).value().alignments;
      const Scores ours = infer(experiment, alignments);
      const std::vector<double> w = elements(search.at(name + "_w"));
      for (std::size_t i = 0; i < w.size(); ++i) alignments[i / 9].orientation[i / 3 % 3][i % 3] = w[i];
      const Scores theirs = infer(experiment, alignments);
      for (std::size_t i = 0; i < alignments.size(); ++i) {
        const double wr2 = elements(search.at(name + "_wr2"))[i];
        const int scored = integers(search.at(name + "_n_scored"))[i];
        CHECK(theirs.rotations[i].scored == scored);
        CHECK(std::abs(*theirs.rotations[i].wr2 - wr2) < 5e-5);
        CHECK(*ours.rotations[i].wr2 / ours.rotations[i].scored <= 1.03 * wr2 / scored);
      }
    }
  }
}

TEST_CASE("eight steps of Adam match diffBloch") {
  for (const std::string name : {"albite", "glycine"}) {
    const std::optional<Reference> reference = bloch_reference(name + "_refine");
    if (!reference) return;
    for (const DType precision : {DType::float64, DType::float32}) {
      INFO(name, " in ", to_string(precision));
      const Experiment experiment =
          shared_inputs(name, {"refinement.steps=8", "preprocess.optimize_orientation=false"}).experiment(precision);
      const std::vector<Alignment> alignments = nominal(experiment, reference->at("rotations"));
      RefinementState last;
      const auto keep = [&](const RefinementProgress& progress) { return last = progress.state(), true; };
      const Refinement result = refine(experiment, alignments, {.progress = keep});
      const Simulator simulator(experiment, alignments);
      const Model model = Parametrisation(simulator).model(elements(last.at("x")));
      std::vector<double> positions;
      std::vector<double> u_stars;
      for (const Atom& atom : model.atoms) {
        std::ranges::copy(position_of(atom), std::back_inserter(positions));
        for (const Vector3& row : u_star(result.structure.cell, displacements_of(atom))) {
          std::ranges::copy(row, std::back_inserter(u_stars));
        }
      }
      CHECK(gap({result.losses.begin(), result.losses.end() - 1}, reference->at("loss")) < 1e-4);
      CHECK(gap(positions, reference->at("xyz")) < 1e-5);
      CHECK(relative_gap(u_stars, reference->at("ustar")) < 1e-4);
    }
  }
}

/// Whether it rounds to a number between these, at four decimals.
bool rounds_within(double value, double least, double greatest) {
  return value >= least - 5e-5 && value <= greatest + 5e-5;
}

/// With each atom moved by so many Å.
Structure disturbed(Structure structure, const Cell& cell, double distance) {
  RandomStream random(1, 0);
  for (Site& site : structure.sites) {
    Vector3 direction{};
    std::ranges::copy(gaussian_noise(random, 3), direction.begin());
    site.position =
        plus(site.position, times(inverse(direct_basis(cell)), scaled(distance / length(direction), direction)));
  }
  return structure;
}

TEST_CASE("the default settings bring a rough albite to the published structure") {
  if (!bloch_reference("albite_all")) return;
  Inputs inputs = shared_inputs("albite");
  const Cell& cell = inputs.measurements[0].cell;
  const Structure published = std::exchange(inputs.structure, disturbed(inputs.structure, cell, 0.1));
  inputs.settings = {};
  const Experiment experiment = inputs.experiment(DType::float32);
  const Refinement result = refine(experiment, experiment.nominal_alignments());
  CHECK(result.ending == Ending::converged);
  CHECK(result.scores.pooled.r_obs.value() < 0.085);
  CHECK(result.scores.pooled.reflections > 2860);
  CHECK(result.scores.pooled.parameters == 39 + 13 + 1 + 3 * 59);
  for (std::size_t i = 0; i < published.sites.size(); ++i)
    CHECK(length(times(direct_basis(cell), minus(result.structure.sites[i].position, published.sites[i].position))) <
          0.05);
}

TEST_CASE("least squares brings disturbed albite to Jana's R factor, with standard uncertainties") {
  if (!bloch_reference("albite_all")) return;
  Inputs inputs = shared_inputs(
      "albite", {"refinement.optimizer.name=lm", "blochwave.solver=auto", "preprocess.optimize_orientation=false"});
  const Structure published =
      std::exchange(inputs.structure, disturbed(inputs.structure, inputs.measurements[0].cell, 0.05));
  const Matrix3 basis = direct_basis(inputs.measurements[0].cell);
  const Experiment experiment = inputs.experiment(DType::float32);
  const Refinement result = refine(experiment, experiment.nominal_alignments());
  CHECK(result.ending == Ending::converged);
  CHECK(gap(r_factors(result.scores.pooled), vector_of({0.1003, 0.2096, 0.1133})) < 1e-3);
  CHECK(std::abs(*result.scores.pooled.goodness_of_fit - 1.684) < 0.02);
  CHECK(result.scores.pooled.parameters == 39 + 13 + 1 + 59);
  CHECK(std::ranges::count(result.warnings,
                           "reflection -1 0 0 of rotation 42 has the impossible intensity -9126(1114)") == 1);
  CHECK(std::lround(result.thicknesses.at(0).value) == 351);
  CHECK(std::lround(result.thicknesses.at(0).uncertainty.value()) == 4);
  double mean_square = 0;
  for (std::size_t i = 0; i < published.sites.size(); ++i) {
    const SiteUncertainties& su = result.uncertainties.at(i);
    CHECK(rounds_within(su.position[0], 0.0005, 0.0012));
    CHECK(rounds_within(su.position[1], 0.0005, 0.0012));
    CHECK(rounds_within(su.position[2], 0.0010, 0.0024));
    CHECK(rounds_within(su.u_iso, 0.0006, 0.0017));
    const Vector3 shift = times(basis, minus(result.structure.sites[i].position, published.sites[i].position));
    mean_square += dot(shift, shift) / published.sites.size();
  }
  CHECK(std::abs(std::sqrt(mean_square) - 0.027) < 1e-3);
}

TEST_CASE("preprocessing and refinement improve glycine") {
  if (!bloch_reference("glycine_all")) return;
  Inputs inputs = shared_inputs("glycine", {"preprocess.orientation.nelder_mead.max_iterations=5", "refinement.steps=5",
                                            "blochwave.solver=auto"});
  const Experiment experiment = inputs.experiment(DType::float32);
  const PooledScore nominal = infer(experiment, experiment.nominal_alignments()).pooled;
  const std::vector<Alignment> alignments = preprocess(experiment).value().alignments;
  const PooledScore aligned = infer(experiment, alignments).pooled;
  const Refinement result = refine(experiment, alignments);
  // Each stage must gain by itself, since either alone would beat the start.
  for (const auto& [before, after] : {std::pair{nominal, aligned}, {aligned, result.scores.pooled}}) {
    CHECK(after.r_obs.value() < before.r_obs.value() - 0.003);
    CHECK(after.wr_all.value() < before.wr_all.value() - 0.003);
  }
  // The structure that is handed back is the one that has those scores.
  inputs.structure = result.structure;
  const PooledScore afresh = infer(inputs.experiment(DType::float32), result.alignments).pooled;
  CHECK(gap(r_factors(afresh), vector_of(r_factors(result.scores.pooled))) < 1e-4);
}

}  // namespace
}  // namespace wholestep::testing
