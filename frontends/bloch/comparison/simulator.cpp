#include "frontends/bloch/comparison/simulator.h"

#include <fmt/core.h>
#include <wholestep/parallel.h>
#include <wholestep/stopwatch.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "frontends/bloch/comparison/beams.h"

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

bool is_finite(const Array& values) {
  return std::ranges::all_of(values.values<double>(), [](double x) { return std::isfinite(x); });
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
      factors_(experiment, reflections_for(experiment, views())) {
  std::size_t most = 0;
  for (const View& view : views()) most = std::max(most, view.scored.size());
  const auto reflections = static_cast<std::int64_t>(std::bit_ceil(most));
  for (const View& view : views()) data_.push_back(Scorer::data_of(view.scored, reflections));
}

Model Simulator::start() const {
  Model model{experiment_.crystal().atoms(), {}};
  for (const View& view : views()) model.mountings.push_back(view.mounting);
  return model;
}

Outcome Simulator::outcome_of(const Variables& variables, const staged::Stage& blocks, EpochSeconds& seconds) const {
  const Tensor potential = timed(seconds.structure_factors, [&] {
    return experiment_.solver().narrowed(factors_.with_values(factors_(variables.atoms))).values;
  });
  const Tensor intensities = timed(seconds.solves, [&] { return blocks(potential, variables.mountings); });
  return {figures_of(intensities), intensities, potential};
}

staged::Stage Simulator::blocks_for(const Layout& layout, std::span<const Exposure> exposures) const {
  // Even before there are turns, so that one program serves all the steps.
  const Settings& settings = experiment_.settings();
  const bool will_turn =
      settings.refinement.optimizer.name == Optimiser::lm && settings.preprocess.optimize_orientation;
  return experiment_.solver().stage(layout, exposures, {.by_turns = will_turn});
}

Tensor Simulator::figures_of(const Tensor& intensities) const {
  return experiment_.scorer().stage(data_, intensities.shape()[1], experiment_.threads())({}, intensities);
}

Simulation Simulator::simulate(Model model, const Layout& layout) {
  std::vector<Exposure> exposures = exposures_of(model);
  const staged::Stage blocks = blocks_for(layout, exposures);
  auto [outcome, pullback] = staged::vjp([&](const Variables& x) { return outcome_of(x, blocks, seconds_); },
                                         Variables{as_tensor(model.atoms), mountings_of(exposures)});
  std::vector<Array> intensities = by_exposure(outcome.intensities.array(), exposures);
  return {std::move(model),       factors_.with_values(outcome.potential), std::move(exposures),
          std::move(intensities), Fits(outcome.figures.array()),           std::move(pullback)};
}

Simulation Simulator::simulate(Model model) {
  const Solver& solver = experiment_.solver();
  const std::vector<Exposure> exposures = exposures_of(model);
  if (!layout_ || !solver.suits(*layout_, exposures))
    layout_ = solver.lay_out(factors_.potential(experiment_.crystal().atoms()), exposures);
  Simulation result = simulate(std::move(model), *layout_);
  if (std::ranges::all_of(result.intensities, is_finite)) return result;
  // The potential may have outgrown the series that the starting one needs.
  return simulate(result.model, solver.lay_out(result.potential, exposures));
}

std::vector<Exposure> Simulator::exposures_of(const Model& model) const {
  std::vector<Exposure> exposures;
  for (const View& view : views())
    exposures.push_back({&view.rocking, view.potential, model.mountings[exposures.size()]});
  return exposures;
}

Model Simulator::pull_back(const Simulation& at, const Fits& cotangent) {
  const Variables by = timed(seconds_.gradient, [&] { return at.pullback(cotangent.figures()); });
  Model gradient{Atoms(at.model.atoms.size()), {}};
  for (std::size_t site = 0; site < gradient.atoms.size(); ++site)
    std::ranges::copy(row_of(by.atoms.array(), site), gradient.atoms[site].begin());
  for (const Mounting& each : at.model.mountings)
    gradient.mountings.push_back(each.with_numbers(row_of(by.mountings.array(), gradient.mountings.size())));
  return gradient;
}

Potential Simulator::pull_back_to_potential(const Simulation& at, const Fits& cotangent) const {
  const staged::Stage blocks = blocks_for(experiment_.solver().lay_out(at.potential, at.exposures), at.exposures);
  const auto function = [&](const Tensor& potential) {
    return figures_of(blocks(potential, mountings_of(at.exposures)));
  };
  return factors_.with_values(staged::vjp(function, at.potential.values).second(cotangent.figures()));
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
               [&] { return experiment_.solver().linearise(at.potential, exposures, through_atoms); });
}

Outcome Simulator::record(const Simulation& near, const Variables& variables) const {
  constexpr double room_to_thicken = 3;
  const Solver& solver = experiment_.solver();
  const Layout layout = solver.lay_out(near.potential, near.exposures, Method::exponential);
  EpochSeconds of_recording;
  return outcome_of(variables, solver.stage(layout, near.exposures, {.room = room_to_thicken}), of_recording);
}

bool is_held_out(const SplitSettings& split, int rotation) {
  return split.train_test && std::fmod(rotation + 1, std::nearbyint(1 / split.val_frac)) == 0;
}

}  // namespace wholestep::bloch
