#include <doctest/doctest.h>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/comparison/nelder_mead.h"
#include "frontends/bloch/converge.h"
#include "frontends/bloch/infer.h"
#include "frontends/bloch/preprocess.h"
#include "frontends/bloch/refine.h"
#include "tests/frontends/bloch/inputs.h"
#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

using namespace bloch;

TEST_CASE("the simplex finds the bottom of a bowl beside a wall, and stops at its limits") {
  const Vector3 bottom{0.3, -0.2, 0.1};
  int calls = 0;
  const auto bowl = [&](const Vector3& x) {
    ++calls;
    return x[0] > 0.35 ? INFINITY : dot(minus(x, bottom), minus(x, bottom));
  };
  CHECK(length(minus(nelder_mead(bowl, {.max_iterations = 1000, .x_tolerance = 1e-6}), bottom)) < 1e-5);
  CHECK(std::exchange(calls, 0) < 400);
  CHECK(nelder_mead(bowl, {.max_iterations = 0}) == Vector3{0.05, 0, 0});
  CHECK(calls == 4);
}

TEST_CASE("preprocessing recovers thickness and orientation, with the same bits on any threads") {
  Inputs inputs = small_inputs(quartz(), 3);
  inputs.observe();
  for (Frame& frame : inputs.measurements[0].frames) frame.beta = 0.1;
  inputs.measurements[0].frames[2].observations.clear();
  inputs.settings.sample.thicknesses = {250};
  inputs.settings.preprocess = {.thickness = {100, 600, 11}};
  const Experiment experiment = inputs.experiment();
  const Preprocessing found = preprocess(experiment).value();
  const Scores before = infer(experiment, experiment.nominal_alignments());
  CHECK(found.alignments[0].thicknesses == std::vector{300.0});
  CHECK(found.thickness_residuals[0].size() == 11);
  CHECK(*infer(experiment, found.alignments).mean_wr2 < *before.mean_wr2 / 10);
  CHECK(found.alignments[2] == experiment.nominal_alignments()[2]);
  CHECK(found.thickness_residuals[2].empty());
  CHECK(preprocess(inputs.experiment(DType::float64, 1))->alignments == found.alignments);
  CHECK(!preprocess(experiment, [](std::size_t, std::size_t) { return false; }));

  inputs.settings.preprocess.stage_order = StageOrder::orientation_first;
  CHECK(preprocess(inputs.experiment())->alignments[0].orientation != found.alignments[0].orientation);
}

/// Data of a crystal that is 300 Å thick and lies a little off its nominal orientation, and a rough model of it.
Inputs rough_quartz() {
  Inputs inputs = small_inputs(quartz(), 4);
  inputs.observe(1);
  for (Frame& frame : inputs.measurements[0].frames) frame.beta = 0.05;
  inputs.structure.sites[0].position[1] += 0.01;
  inputs.structure.sites[1].position[0] -= 0.02;
  inputs.settings.preprocess = {.thickness = {250, 350, 11}, .nelder_mead = {.max_iterations = 25}};
  return inputs;
}

TEST_CASE("the searches keep none of the errors of a rough model, and resume to the same bits") {
  Inputs inputs = rough_quartz();
  for (const ThicknessModel model : {ThicknessModel::uniform, ThicknessModel::fixed}) {
    inputs.settings.refinement = {.optimizer = {Optimiser::lm}, .trainable = {.adp = false}, .thickness_model = model};
    const Experiment experiment = inputs.experiment(DType::float32);
    const std::vector<Alignment> first = experiment.nominal_alignments();
    RefinementState saved;
    const auto keep = [&](const RefinementProgress& now) { return saved = now.steps <= 2 ? now.state() : saved, true; };
    const Refinement whole = refine(experiment, first, {.progress = keep});
    CHECK(whole.ending == Ending::converged);
    CHECK(whole.scores.pooled.goodness_of_fit.value() < 1);
    CHECK(length(minus(whole.structure.sites[1].position, quartz().sites[1].position)) < 1e-3);
    // The structure has 4, and each rotation a scale, two angles and perhaps a thickness.
    CHECK(whole.scores.pooled.parameters == 4 + 4 * 3 + (model == ThicknessModel::fixed ? 4 : 1));
    CHECK(whole.start.pooled.wr_all.value() == doctest::Approx(whole.losses.front()).scale(0));

    const Refinement resumed = refine(experiment, first, {.resume = saved});
    CHECK(resumed.losses == whole.losses);
    CHECK(resumed.alignments == whole.alignments);
    CHECK(resumed.start.pooled.r_obs == whole.start.pooled.r_obs);
  }
}

TEST_CASE("descent starts its network from the thickness that was found, and ends with a search") {
  Inputs inputs = rough_quartz();
  inputs.settings.refinement = {.steps = 6, .optimizer = {Optimiser::adam, 0.003}};
  const Experiment experiment = inputs.experiment(DType::float32);
  const std::vector<Alignment> first = preprocess(experiment).value().alignments;
  const Refinement result = refine(experiment, first);
  for (const RotationScore& rotation : result.start.rotations) CHECK(std::abs(rotation.thickness - 300) < 30);
  CHECK(result.alignments != first);
  double total = 0;
  for (const RotationScore& rotation : result.scores.rotations) total += rotation.wr2.value();
  CHECK(total < result.losses[result.best_step]);
  CHECK(infer(experiment, first).pooled.parameters == 4 * 4);
}

TEST_CASE("the convergence test keeps each value before the step that changed too little") {
  Inputs inputs = small_inputs(quartz(), 2);
  inputs.measurements[0].dstar_max = 1.2;
  inputs.observe();
  const Experiment experiment = inputs.experiment();
  std::vector<ConvergenceTrial> trials;
  const auto note = [&](const ConvergenceTrial& trial) { return trials.push_back(trial), true; };
  const Truncation found = converge(experiment, {.progress = note}).value();
  std::string settled;
  Truncation kept{1.2, 0.01, 16};
  for (const ConvergenceTrial& trial : trials) {
    if (trial.change < 0.005) settled += trial.key.front();
    if (trial.change >= 0.005) kept = trial.truncation;
  }
  CHECK(trials.front().truncation.g_max == 1.3);
  CHECK(trials.size() > 6);
  CHECK(settled == "grsrgs");
  CHECK(std::tie(found.g_max, found.sg_max, found.rocking_curve_sampling) ==
        std::tie(kept.g_max, kept.sg_max, kept.rocking_curve_sampling));
  CHECK(!converge(experiment, {.progress = [](const ConvergenceTrial&) { return false; }}));
  CHECK(mentions(error_from([&] { (void)converge(experiment, {.tolerance = 0, .max_steps = 2}); }), "g_max 2 times"));
  CHECK(mentions(error_from([&] { (void)converge(experiment, {.rotations = {5}}); }), "rotation 5 is ignored, or"));
}

}  // namespace
}  // namespace wholestep::testing
