#include <doctest/doctest.h>

#include <cmath>

#include "frontends/bloch/comparison/residuals.h"
#include "frontends/bloch/infer.h"
#include "frontends/bloch/refine.h"
#include "tests/frontends/bloch/inputs.h"
#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

using namespace bloch;

const std::vector<Observation> four_observations{{{}, 400, 20}, {{}, 100, 10}, {{}, 9, 4}, {{}, -3, 4}};

std::vector<double> gradient_of(const Scorer& scorer, Residual kind, Observations observations,
                                const std::vector<double>& intensities) {
  const std::int64_t count = std::ssize(intensities);
  const staged::Stage stage = scorer.stage(std::array{Scorer::data_of(observations, count)}, 1, 1);
  const auto function = [&](const Tensor& x) { return stage({}, x); };
  const auto [figures, pullback] = staged::vjp(function, Array({1, 1, count}, intensities));
  Fits cotangent = Fits(figures.array()).zero();
  cotangent.set_residual(kind, 0, 0, 1);
  return elements(pullback(cotangent.figures()));
}

TEST_CASE("residuals have their closed forms") {
  const Scorer scorer;
  CHECK(weight(four_observations[0]) == doctest::Approx(1 / (0.25 + 0.04)));
  CHECK(weight(four_observations[3]) == doctest::Approx(0.01));
  const std::vector<Observation> equal{{{}, 100, 10}, {{}, 100, 10}};
  const std::vector<double> calculated{1, 4};
  // Against (1, 1), the best multiple of (1, 2) is 3/5, and that of (1, 4) is 5/17.
  CHECK(scorer.fit(Residual::wr, equal, calculated)->scale == doctest::Approx(36));
  CHECK(scorer.fit(Residual::wr, equal, calculated)->residual == doctest::Approx(std::sqrt(0.1)));
  CHECK(scorer.fit(Residual::wr2, equal, calculated)->scale == doctest::Approx(0.74 * 40));
  CHECK(scorer.fit(Residual::robs, equal, calculated)->residual == doctest::Approx(0.25).epsilon(0.01));
  CHECK(scorer.fit(Residual::robs, four_observations, std::vector{4.0, 1.0, 0.06, 0.0})->residual < 1e-15);
}

TEST_CASE("the gradient of each residual agrees with finite differences, and is 0 at its cusps") {
  const Scorer scorer;
  for (const Residual kind : {Residual::wr2, Residual::robs, Residual::wr}) {
    const std::vector<double> at{3.1, 1.2, 0.2, 0.05};
    const std::vector<double> gradient = gradient_of(scorer, kind, four_observations, at);
    for (std::size_t i = 0; i < at.size(); ++i) {
      const auto residual = [&](double change) {
        std::vector<double> moved = at;
        moved[i] += change;
        return scorer.fit(kind, four_observations, moved)->residual;
      };
      CHECK(std::abs(gradient[i] - (residual(1e-6) - residual(-1e-6)) / 2e-6) < 1e-7);
    }
    const std::vector<Observation> exact{{{}, 4, 1}, {{}, 16, 1}, {{}, 0, 1}};
    const std::vector<double> same{4, 16, 0};
    CHECK(gradient_of(scorer, kind, exact, same) == std::vector(3, 0.0));
  }
}

TEST_CASE("what the data do not define has no residual") {
  const Scorer scorer;
  const std::vector<double> ones{1, 1};
  CHECK(!scorer.fit(Residual::wr2, {}, {}));
  CHECK(!scorer.fit(Residual::wr2, std::span(four_observations).first(1), std::span(ones).first(1)));
  CHECK(!scorer.fit(Residual::wr, std::vector<Observation>{{{}, -3, 1}, {{}, 1, 1}}, ones));
  CHECK(!scorer.fit(Residual::wr, std::span(four_observations).first(2), std::vector(2, 0.0)));
  CHECK(!scorer.fit(Residual::robs, std::span(four_observations).last(2), ones));
  CHECK(scorer.fit(Residual::wr2, std::span(four_observations).last(2), ones));
}

TEST_CASE("negative intensities count, a sigma of 0 does not, and an empty frame is no perfect fit") {
  Inputs inputs = small_inputs(quartz(), 3);
  inputs.observe(1);
  std::vector<Frame>& frames = inputs.measurements[0].frames;
  frames[0].observations[0].intensity = -3;
  frames[0].observations[1].sigma = 0;
  frames[1].observations.clear();
  CHECK(mentions(inputs.warnings(), "without a positive sigma have no weight, and are left out: 1 of them"));
  inputs.settings.sample.thicknesses = {200, 300, 450};
  const Experiment experiment = inputs.experiment();
  const std::vector<Alignment> alignments = experiment.nominal_alignments();
  const Scores scores = infer(experiment, alignments);
  CHECK(scores.rotations[0].scored == frames[0].observations.size() - 1);
  CHECK(scores.rotations[1].scored == 0);
  CHECK(!(scores.rotations[1].wr2 || scores.rotations[1].robs || scores.rotations[1].wr));
  CHECK(scores.rotations[2].thickness == 300);
  CHECK(*scores.mean_wr2 == (*scores.rotations[0].wr2 + *scores.rotations[2].wr2) / 2);
  CHECK(scores.pooled.reflections == scores.reflections.size());
  // A scale and a choice of thickness for each.
  CHECK(scores.pooled.parameters == 4);
  CHECK(std::isfinite(*scores.pooled.r_obs + *scores.pooled.r_all + *scores.pooled.wr_all +
                      *scores.pooled.goodness_of_fit));
  CHECK(
      mentions(error_from([&] { (void)infer(experiment, std::array{alignments[1]}); }), "no rotation has two scored"));
}

}  // namespace
}  // namespace wholestep::testing
