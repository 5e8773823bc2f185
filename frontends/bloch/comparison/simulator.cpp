#include "frontends/bloch/comparison/simulator.h"

#include <fmt/core.h>
#include <wholestep/parallel.h>
#include <wholestep/stopwatch.h>

#include <algorithm>
#include <cmath>

#include "frontends/bloch/comparison/beams.h"
#include "frontends/bloch/comparison/residuals.h"

namespace wholestep::bloch {
namespace {

bool is_scorable(const View& view) { return can_be_scored(view.scored); }

bool is_fitted(const Experiment& experiment, const View& view) {
  return is_scorable(view) && !is_held_out(experiment.settings().refinement.split, view.rotation);
}

View without(View view, std::span<const Outlier> outliers) {
  for (const Outlier& outlier : outliers) {
    if (outlier.rotation != view.rotation) continue;
    const auto is_meant = [&](const Miller& h) { return outlier.is_whole_rotation() || h == outlier.index; };
    std::erase_if(view.scored, [&](const Observation& observation) { return is_meant(observation.index); });
    std::erase_if(view.rocking.wanted, is_meant);
  }
  return view;
}

std::vector<View> ordered_views(const Experiment& experiment, std::span<const Alignment> alignments,
                                std::span<const Outlier> left_out) {
  for (const Alignment& alignment : alignments) {
    if (alignment.rotation >= 0 && alignment.rotation < experiment.rotation_count() && !alignment.thicknesses.empty()) {
      continue;
    }
    throw InputError(fmt::format("rotation {} is not in the data, or has no thickness", alignment.rotation));
  }
  std::vector<View> views(alignments.size());
  in_parallel(views.size(), experiment.threads(),
              [&](std::size_t i) { views[i] = without(make_view(experiment, alignments[i]), left_out); });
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

}  // namespace

Simulator::Simulator(const Experiment& experiment, std::span<const Alignment> alignments,
                     std::span<const Outlier> left_out)
    : experiment_(experiment),
      views_(ordered_views(experiment, alignments, left_out)),
      scorable_(std::ranges::count_if(views_, is_scorable)),
      fitted_(std::ranges::count_if(views_, [&](const View& view) { return is_fitted(experiment, view); })),
      factors_(experiment, reflections_for(experiment, views())) {}

Model Simulator::start() const {
  Model model{experiment_.crystal().atoms(), {}};
  for (const View& view : views()) model.mountings.push_back(view.mounting);
  return model;
}

Simulation Simulator::simulate(Model model) {
  Simulation result{.model = std::move(model)};
  result.potentials = timed(seconds_.structure_factors, [&] { return factors_.potentials(result.model.atoms); });
  result.exposures = exposures_of(result.model);
  result.intensities =
      timed(seconds_.solves, [&] { return experiment_.solver().intensities(result.potentials, result.exposures); });
  return result;
}

std::vector<Exposure> Simulator::exposures_of(const Model& model) const {
  std::vector<Exposure> exposures;
  for (const View& view : views())
    exposures.push_back({&view.rocking, view.potential, model.mountings[exposures.size()]});
  return exposures;
}

Model Simulator::pull_back(const Simulation& at, std::span<const Array> cotangents, bool by_turns) {
  return timed(seconds_.gradient, [&] {
    Sensitivities by =
        experiment_.solver().pull_back(at.potentials, std::span(at.exposures).first(fitted_), cotangents, by_turns);
    for (std::size_t i = fitted_; i < scorable_; ++i) by.mountings.push_back(at.model.mountings[i].zero());
    return Model{factors_.pull_back(at.model.atoms, by.potentials), std::move(by.mountings)};
  });
}

std::vector<Array> Simulator::linearise(const Simulation& at, double fineness, const Digest& digest) {
  std::vector<Rocking> rockings(fitted_);
  std::vector<Exposure> exposures(at.exposures.data(), at.exposures.data() + fitted_);
  for (std::size_t i = 0; i < fitted_; ++i) {
    rockings[i] =
        thinned(views_[i].rocking, experiment_.settings().blochwave, exposures[i].mounting.thicknesses[0], fineness);
    exposures[i].rocking = &rockings[i];
  }
  const auto through_atoms = [&](std::size_t view, const Linearisation& by) {
    return digest(view, factors_.pull_back_each(at.model.atoms, views_[view].potential, by), by.mountings);
  };
  return timed(seconds_.gradient,
               [&] { return experiment_.solver().linearise(at.potentials, exposures, through_atoms); });
}

Tensor Simulator::record(const Simulation& near, const Tensor& atoms, const Tensor& mountings) const {
  return experiment_.solver().record(near.potentials, near.exposures, factors_.record(atoms), mountings);
}

bool is_held_out(const SplitSettings& split, int rotation) {
  return split.train_test && std::fmod(rotation + 1, std::nearbyint(1 / split.val_frac)) == 0;
}

}  // namespace wholestep::bloch
