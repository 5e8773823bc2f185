#pragma once

#include <span>
#include <vector>

#include "frontends/bloch/comparison/view.h"
#include "frontends/bloch/potential/structure_factors.h"
#include "frontends/bloch/refine.h"

namespace wholestep::bloch {

/// All that a refinement varies. A change of it, or a gradient by it, has the same form.
struct Model {
  Atoms atoms;
  /// For each view.
  std::vector<std::vector<double>> thicknesses;
};

struct Simulation {
  Model model;
  std::vector<Potential> potentials;
  /// For each view. Intensities are [thicknesses, scored reflections].
  std::vector<Exposure> exposures;
  std::vector<Array> intensities;
};

/// The scored intensities of some rotations at fixed orientations, as a function of the model.
/// The experiment must outlive it.
class Simulator {
 public:
  /// It is an InputError if no rotation can be scored.
  Simulator(const Experiment& experiment, std::span<const Alignment> alignments);

  [[nodiscard]] const Experiment& experiment() const { return experiment_; }
  /// Those that can be scored: first the fitted ones, and then those that are held out.
  [[nodiscard]] std::span<const View> views() const { return std::span(views_).first(scorable_); }
  [[nodiscard]] std::span<const View> fitted() const { return std::span(views_).first(fitted_); }
  [[nodiscard]] std::span<const View> skipped() const { return std::span(views_).subspan(scorable_); }

  /// The starting atoms, and the thicknesses of the alignments.
  [[nodiscard]] Model start() const;

  [[nodiscard]] Simulation simulate(Model model);
  /// The gradient, from cotangents of the fitted views' intensities.
  [[nodiscard]] Model pull_back(const Simulation& at, std::span<const Array> cotangents);
  /// For each fitted view: [directions, thicknesses, scored reflections].
  [[nodiscard]] std::vector<Array> push_forward(const Simulation& at, std::span<const Model> directions);

  /// The total so far. Derivatives of either kind count as the gradient.
  [[nodiscard]] const EpochSeconds& seconds() const { return seconds_; }

 private:
  const Experiment& experiment_;
  std::vector<View> views_;
  std::size_t scorable_;
  std::size_t fitted_;
  StructureFactors factors_;
  EpochSeconds seconds_;
};

[[nodiscard]] bool is_held_out(const SplitSettings& split, int rotation);

}  // namespace wholestep::bloch
