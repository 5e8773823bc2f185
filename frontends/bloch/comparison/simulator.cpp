#include "frontends/bloch/comparison/simulator.h"

#include <fmt/core.h>
#include <wholestep/parallel.h>
#include <wholestep/stopwatch.h>

#include <algorithm>
#include <cmath>

#include "frontends/bloch/comparison/residuals.h"

namespace wholestep::bloch {
namespace {

bool is_scorable(const View& view) { return can_be_scored(view.scored); }

bool is_fitted(const Experiment& experiment, const View& view) {
  return is_scorable(view) && !is_held_out(experiment.settings().refinement.split, view.rotation);
}

std::vector<View> ordered_views(const Experiment& experiment, std::span<const Alignment> alignments) {
  for (const Alignment& alignment : alignments) {
    if (alignment.rotation >= 0 && alignment.rotation < experiment.rotation_count() && !alignment.thicknesses.empty()) {
      continue;
    }
    throw InputError(fmt::format("rotation {} is not in the data, or has no thickness", alignment.rotation));
  }
  std::vector<View> views(alignments.size());
  in_parallel(views.size(), experiment.threads(),
              [&](std::size_t i) { views[i] = make_view(experiment, alignments[i]); });
  std::ranges::stable_partition(views, is_scorable);
  std::ranges::stable_partition(views, [&](const View& view) { return is_fitted(experiment, view); });
  if (views.empty() || !is_scorable(views.front())) {
    throw InputError(
        "no rotation has two scored reflections with a positive sum of intensities; check the orientation matrix, "
        "the rotation axis position, and blochwave.g_max, rsg and dsg");
  }
  return views;
}

/// Adds the wall time of some work to a total.
auto timed(double& seconds, const auto& work) {
  const Stopwatch stopwatch;
  auto result = work();
  seconds += stopwatch.seconds();
  return result;
}

/// [directions, thicknesses].
Array thickness_changes(std::span<const Model> directions, std::size_t view) {
  std::vector<double> values;
  for (const Model& direction : directions) std::ranges::copy(direction.thicknesses[view], std::back_inserter(values));
  return {{std::ssize(directions), std::ssize(directions.front().thicknesses[view])}, values};
}

}  // namespace

Simulator::Simulator(const Experiment& experiment, std::span<const Alignment> alignments)
    : experiment_(experiment),
      views_(ordered_views(experiment, alignments)),
      scorable_(std::ranges::count_if(views_, is_scorable)),
      fitted_(std::ranges::count_if(views_, [&](const View& view) { return is_fitted(experiment, view); })),
      factors_(experiment, reflections_for(experiment, views())) {}

Model Simulator::start() const {
  Model model{experiment_.crystal().atoms(), {}};
  for (const View& view : views()) model.thicknesses.push_back(view.thicknesses);
  return model;
}

Simulation Simulator::simulate(Model model) {
  Simulation result{.model = std::move(model)};
  result.potentials = timed(seconds_.structure_factors, [&] { return factors_.potentials(result.model.atoms); });
  for (std::size_t i = 0; i < scorable_; ++i) {
    result.exposures.push_back({&views_[i].rocking, views_[i].potential, result.model.thicknesses[i]});
  }
  result.intensities =
      timed(seconds_.solves, [&] { return experiment_.solver().intensities(result.potentials, result.exposures); });
  return result;
}

Model Simulator::pull_back(const Simulation& at, std::span<const Array> cotangents) {
  return timed(seconds_.gradient, [&] {
    Sensitivities by =
        experiment_.solver().pull_back(at.potentials, std::span(at.exposures).first(fitted_), cotangents);
    for (std::size_t i = fitted_; i < scorable_; ++i) by.thicknesses.emplace_back(at.model.thicknesses[i].size());
    return Model{factors_.pull_back(at.model.atoms, by.potentials), std::move(by.thicknesses)};
  });
}

std::vector<Array> Simulator::push_forward(const Simulation& at, std::span<const Model> directions) {
  return timed(seconds_.gradient, [&] {
    std::vector<Atoms> of_atoms;
    for (const Model& direction : directions) of_atoms.push_back(direction.atoms);
    Variations variations{.potentials = factors_.push_forward(at.model.atoms, of_atoms)};
    for (std::size_t i = 0; i < fitted_; ++i) variations.thicknesses.push_back(thickness_changes(directions, i));
    return experiment_.solver().push_forward(at.potentials, std::span(at.exposures).first(fitted_), variations);
  });
}

bool is_held_out(const SplitSettings& split, int rotation) {
  return split.train_test && std::fmod(rotation + 1, std::nearbyint(1 / split.val_frac)) == 0;
}

}  // namespace wholestep::bloch
