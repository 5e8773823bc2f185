#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "frontends/bloch/comparison/residuals.h"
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

/// The same as tensors.
struct Variables {
  /// [sites, slots].
  Tensor atoms;
  /// As `mountings_of` gives them.
  Tensor mountings;
};

/// What follows from them. Each view has as many thicknesses and reflections as any other, of which the first count.
struct Outcome {
  /// Those of Fits.
  Tensor figures;
  /// [views, thicknesses, reflections].
  Tensor intensities;
  /// Its values.
  Tensor potential;
};

struct Simulation {
  Model model;
  /// In the precision of the propagation.
  Potential potential;
  /// For each view. Intensities are [thicknesses, scored reflections].
  std::vector<Exposure> exposures;
  std::vector<Array> intensities;
  Fits fits;
  std::function<Variables(const Tensor& by_fits)> pullback;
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
  /// The gradient, from a cotangent of the fits. That by the turns is 0, unless least squares refines them.
  [[nodiscard]] Model pull_back(const Simulation& at, const Fits& cotangent);
  /// Likewise by the potential.
  [[nodiscard]] Potential pull_back_to_potential(const Simulation& at, const Fits& cotangent) const;

  /// Takes the number of a view, and for each of its reflections the gradient by the atoms and by its mounting.
  using Digest = std::function<Array(std::size_t, std::span<const Atoms>, std::span<const Mounting>)>;
  /// What that makes of each fitted view. See Solver::linearise, and `thinned` for the fineness.
  [[nodiscard]] std::vector<Array> linearise(const Simulation& at, double fineness, const Digest& digest);

  /// The same function, inside one that is being compiled. It gives NaN beyond about thrice the thicknesses of `near`.
  [[nodiscard]] Outcome record(const Simulation& near, const Variables& variables) const;

  [[nodiscard]] const StructureFactors& factors() const { return factors_; }
  /// The total so far. Derivatives of either kind count as the gradient.
  [[nodiscard]] const EpochSeconds& seconds() const { return seconds_; }

 private:
  /// The one function, which runs a stage at a time or is compiled whole. It adds the time of each part to a total.
  [[nodiscard]] Outcome outcome_of(const Variables& variables, const staged::Stage& blocks,
                                   EpochSeconds& seconds) const;
  [[nodiscard]] Simulation simulate(Model model, const Layout& layout);
  [[nodiscard]] staged::Stage blocks_for(const Layout& layout, std::span<const Exposure> exposures) const;
  [[nodiscard]] Tensor figures_of(const Tensor& intensities) const;
  [[nodiscard]] std::vector<Exposure> exposures_of(const Model& model) const;

  const Experiment& experiment_;
  std::vector<View> views_;
  std::size_t scorable_;
  std::size_t fitted_;
  StructureFactors factors_;
  std::vector<Scorer::Data> data_;
  /// For the starting atoms, so that no result depends on which models came before.
  std::optional<Layout> layout_;
  EpochSeconds seconds_;
};

[[nodiscard]] bool is_held_out(const SplitSettings& split, int rotation);

}  // namespace wholestep::bloch
