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
  std::vector<Mounting> mountings;
};

struct Simulation {
  Model model;
  std::vector<Potential> potentials;
  /// For each view. Intensities are [thicknesses, scored reflections].
  std::vector<Exposure> exposures;
  std::vector<Array> intensities;
};

/// The scored intensities of some rotations with fixed lists of beams, as a function of the model.
/// The experiment must outlive it.
class Simulator {
 public:
  /// It is an InputError if no rotation can be scored.
  Simulator(const Experiment& experiment, std::span<const Alignment> alignments,
            std::span<const Outlier> left_out = {});

  [[nodiscard]] const Experiment& experiment() const { return experiment_; }
  /// Those that can be scored: first the fitted ones, and then those that are held out.
  [[nodiscard]] std::span<const View> views() const { return std::span(views_).first(scorable_); }
  [[nodiscard]] std::span<const View> fitted() const { return std::span(views_).first(fitted_); }
  [[nodiscard]] std::span<const View> skipped() const { return std::span(views_).subspan(scorable_); }

  /// The starting atoms, and the thicknesses of the alignments.
  [[nodiscard]] Model start() const;

  [[nodiscard]] Simulation simulate(Model model);
  /// The gradient, from cotangents of the fitted views' intensities.
  [[nodiscard]] Model pull_back(const Simulation& at, std::span<const Array> cotangents, bool by_turns = false);

  /// Takes the number of a view, and for each of its reflections the gradient by the atoms and by its mounting.
  using Digest = std::function<Array(std::size_t, std::span<const Atoms>, std::span<const Mounting>)>;
  /// What that makes of each fitted view. See Solver::linearise, and `thinned` for the fineness.
  [[nodiscard]] std::vector<Array> linearise(const Simulation& at, double fineness, const Digest& digest);

  /// Records the intensities of all the views end to end, for atoms as [sites, slots] and the numbers of the mountings
  /// as [views, ...]. See Solver::record.
  [[nodiscard]] Tensor record(const Simulation& near, const Tensor& atoms, const Tensor& mountings) const;

  /// The total so far. Derivatives of either kind count as the gradient.
  [[nodiscard]] const EpochSeconds& seconds() const { return seconds_; }

 private:
  [[nodiscard]] std::vector<Exposure> exposures_of(const Model& model) const;

  const Experiment& experiment_;
  std::vector<View> views_;
  std::size_t scorable_;
  std::size_t fitted_;
  StructureFactors factors_;
  EpochSeconds seconds_;
};

[[nodiscard]] bool is_held_out(const SplitSettings& split, int rotation);

}  // namespace wholestep::bloch
