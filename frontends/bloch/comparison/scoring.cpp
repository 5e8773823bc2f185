#include "frontends/bloch/comparison/scoring.h"

#include <algorithm>
#include <cmath>

#include "frontends/bloch/comparison/residuals.h"
#include "frontends/bloch/comparison/searches.h"
#include "frontends/bloch/infer.h"

namespace wholestep::bloch {
namespace {

RotationScore counts_of(const Settings& settings, const View& view) {
  return {.index = view.rotation,
          .scored = static_cast<int>(view.scored.size()),
          .observed = static_cast<int>(std::ranges::count_if(view.scored, is_observed)),
          .thickness = view.mounting.thicknesses.front(),
          .held_out = is_held_out(settings.refinement.split, view.rotation)};
}

RotationScore score_rotation(const Settings& settings, const View& view, const Fits& fits, std::size_t i) {
  RotationScore result = counts_of(settings, view);
  if (const auto best = fits.best(Residual::wr2, i)) {
    result.wr2 = best->residual;
    result.scale = best->scale;
  }
  if (const auto best = fits.best(Residual::robs, i)) result.robs = best->residual;
  if (const auto best = fits.best(Residual::wr, i)) result.wr = best->residual;
  return result;
}

void add_to(Pool& pool, const View& view, std::span<const double> intensities, double scale, int parameters) {
  pool.count_parameters(parameters);
  for (std::size_t i = 0; i < view.scored.size(); ++i) pool.add(view.scored[i], scale * intensities[i]);
}

void list_reflections(const View& view, std::span<const double> intensities, double scale, Scores& scores) {
  for (std::size_t i = 0; i < view.scored.size(); ++i) {
    const auto& [index, intensity, sigma] = view.scored[i];
    scores.reflections.push_back({view.rotation, index, intensity, sigma, scale * intensities[i]});
  }
}

std::optional<double> mean_of(const std::vector<RotationScore>& rotations,
                              std::optional<double> RotationScore::* figure) {
  double total = 0;
  int count = 0;
  for (const RotationScore& rotation : rotations) {
    total += (rotation.*figure).value_or(0);
    count += (rotation.*figure).has_value();
  }
  return count > 0 ? std::optional(total / count) : std::nullopt;
}

}  // namespace

void Pool::add(const Observation& observation, double scaled_intensity) {
  const double fo = amplitude(observation);
  const double difference = std::abs(fo - std::sqrt(scaled_intensity));
  ++counts_.reflections;
  all_.add(difference, fo);
  weighted_.add(weight(observation) * difference * difference, weight(observation) * fo * fo);
  if (!is_observed(observation)) return;
  ++counts_.observed;
  observed_.add(difference, fo);
}

PooledScore Pool::result() const {
  PooledScore pooled = counts_;
  pooled.r_obs = observed_.value();
  pooled.r_all = all_.value();
  if (const std::optional<double> square = weighted_.value()) pooled.wr_all = std::sqrt(*square);
  const int surplus = pooled.reflections - pooled.parameters;
  if (surplus > 0) pooled.goodness_of_fit = std::sqrt(weighted_.differences / surplus);
  return pooled;
}

void Pool::Ratio::add(double difference, double size) {
  differences += difference;
  sizes += size;
}

std::optional<double> Pool::Ratio::value() const {
  return sizes > 0 ? std::optional(differences / sizes) : std::nullopt;
}

Scores score(const Simulator& simulator, const Simulation& simulation, int refined_parameters,
             int searched_parameters) {
  const Settings& settings = simulator.experiment().settings();
  Scores scores;
  Pool all(refined_parameters);
  Pool held_out(0);
  for (std::size_t i = 0; i < simulator.views().size(); ++i) {
    const View& view = simulator.views()[i];
    RotationScore& own = scores.rotations.emplace_back(score_rotation(settings, view, simulation.fits, i));
    const std::size_t chosen = simulation.fits.best(settings.loss_metrics.residual, i).value_or(BestFit{}).thickness;
    own.thickness = simulation.model.mountings[i].thicknesses[chosen];
    if (!own.wr) continue;
    const std::span<const double> intensities = row_of(simulation.intensities[i], chosen);
    const double scale = simulation.fits.at(Residual::wr, i, chosen)->scale;
    // The choice among several stated thicknesses is a fit too.
    const bool chooses =
        view.mounting.thicknesses.size() > 1 && simulation.model.mountings[i].thicknesses == view.mounting.thicknesses;
    const int parameters = 1 + searched_parameters + (chooses ? 1 : 0);
    add_to(all, view, intensities, scale, parameters);
    if (own.held_out) add_to(held_out, view, intensities, scale, parameters);
    list_reflections(view, intensities, scale, scores);
  }
  for (const View& view : simulator.skipped()) scores.rotations.push_back(counts_of(settings, view));
  std::ranges::sort(scores.rotations, {}, &RotationScore::index);
  std::ranges::stable_sort(scores.reflections, {}, &ScoredReflection::rotation);
  scores.mean_wr2 = mean_of(scores.rotations, &RotationScore::wr2);
  scores.mean_robs = mean_of(scores.rotations, &RotationScore::robs);
  scores.pooled = all.result();
  if (held_out.result().reflections > 0) scores.pooled_held_out = held_out.result();
  return scores;
}

Scores infer(const Experiment& experiment, std::span<const Alignment> alignments) {
  Simulator simulator(experiment, alignments);
  return score(simulator, simulator.simulate(simulator.start()), 0, first_searches(experiment.settings()).parameters());
}

}  // namespace wholestep::bloch
