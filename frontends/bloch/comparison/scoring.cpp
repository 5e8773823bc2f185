#include "frontends/bloch/comparison/scoring.h"

#include <algorithm>

#include "frontends/bloch/comparison/pool.h"
#include "frontends/bloch/comparison/residuals.h"

namespace wholestep::bloch {
namespace {

RotationScore counts_of(const Settings& settings, const View& view) {
  return {.index = view.rotation,
          .scored = static_cast<int>(view.scored.size()),
          .observed = static_cast<int>(std::ranges::count_if(view.scored, is_observed)),
          .thickness = view.thicknesses.front(),
          .held_out = is_held_out(settings.refinement.split, view.rotation)};
}

RotationScore score_rotation(const Settings& settings, const View& view, const Array& intensities) {
  RotationScore result = counts_of(settings, view);
  if (const auto best = best_fit(Residual::wr2, view.scored, intensities)) {
    result.wr2 = best->residual;
    result.scale = best->scale;
  }
  if (const auto best = best_fit(Residual::robs, view.scored, intensities)) result.robs = best->residual;
  if (const auto best = best_fit(Residual::wr, view.scored, intensities)) result.wr = best->residual;
  return result;
}

std::size_t chosen_thickness(const Settings& settings, const View& view, const Array& intensities) {
  const std::optional<BestFit> best = best_fit(settings.loss_metrics.residual, view.scored, intensities);
  return best ? best->thickness : 0;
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

Scores score(const Simulator& simulator, const Simulation& simulation, int refined_parameters,
             int searched_parameters) {
  const Settings& settings = simulator.experiment().settings();
  Scores scores;
  Pool all(refined_parameters);
  Pool held_out(0);
  for (std::size_t i = 0; i < simulator.views().size(); ++i) {
    const View& view = simulator.views()[i];
    RotationScore& own = scores.rotations.emplace_back(score_rotation(settings, view, simulation.intensities[i]));
    const std::size_t chosen = chosen_thickness(settings, view, simulation.intensities[i]);
    own.thickness = simulation.model.thicknesses[i][chosen];
    if (!own.wr) continue;
    const std::span<const double> intensities = row_of(simulation.intensities[i], chosen);
    const double scale = fit(Residual::wr, view.scored, intensities)->scale;
    // The choice among several stated thicknesses is a fit too.
    const bool chooses = view.thicknesses.size() > 1 && simulation.model.thicknesses[i] == view.thicknesses;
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

}  // namespace wholestep::bloch
