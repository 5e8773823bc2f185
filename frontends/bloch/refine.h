#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/bloch/difference_map.h"
#include "frontends/bloch/experiment.h"
#include "frontends/bloch/hand.h"
#include "frontends/bloch/scores.h"

namespace wholestep::bloch {

using NamedArrays = std::map<std::string, Array>;

/// All that a refinement needs to go on, as float64 arrays. It suits only the same experiment and alignments, though
/// the number of steps may differ.
using RefinementState = NamedArrays;

struct RefinementProgress {
  /// The number that are done.
  int steps = 0;
  /// The latest that was recorded.
  double loss = 0;
  std::optional<double> held_out_loss;
  /// Makes the state from which the next step starts.
  std::function<RefinementState()> state;
};

struct RefinementOptions {
  /// Going on from here gives the same result as never having stopped.
  std::optional<RefinementState> resume;
  /// Called after each step. It returns false to cancel, and must say the same on all ranks that share the work.
  std::function<bool(const RefinementProgress&)> progress;
  Warn warn;
};

enum class Ending : std::uint8_t { converged, step_limit, stalled, not_finite, cancelled };

/// A phrase for a report, such as "the step limit was reached".
[[nodiscard]] std::string_view to_string(Ending ending);

/// Standard uncertainties. What is fixed has 0.
struct SiteUncertainties {
  Vector3 position{};
  double occupancy = 0;
  /// Of U_eq, for an anisotropic atom.
  double u_iso = 0;
  Displacements u_aniso{};
};

struct Refined {
  double value = 0;
  std::optional<double> uncertainty;
};

/// How the calculated intensity of a reflection varies through its frame.
struct RockingCurve {
  ScoredReflection reflection;
  /// For each tilt. They add up to the calculated one.
  std::vector<double> intensities;
};

/// The mean wall time of a step, not counting the first unless it is the only one, since that one compiles.
struct EpochSeconds {
  double structure_factors = 0;
  double solves = 0;
  double gradient = 0;
  double update = 0;

  [[nodiscard]] double total() const { return structure_factors + solves + gradient + update; }
};

struct Refinement {
  /// The sites of Experiment::structure after the best step, and their scores.
  Structure structure;
  Scores scores;
  /// Of the model that the first step started from, with the same kind of thicknesses.
  Scores start;
  /// Those of the scores. Thicknesses that are refined are not in here.
  std::vector<Alignment> alignments;
  /// A sentence for each value or observation that is not physical, each strong correlation, and a failure to converge.
  std::vector<std::string> warnings;
  /// For each site, from least squares only.
  std::vector<SiteUncertainties> uncertainties;
  /// Likewise: that of their fractional coordinates, by rows, with three for each site.
  std::vector<double> position_covariance;
  /// The indices of the sites that ride on others.
  std::vector<int> riding_sites;
  /// For each data file, if the thickness model is uniform or slab. For a slab, this is t0.
  std::vector<Refined> thicknesses;
  /// For each twin of each data file, from least squares only.
  std::vector<Refined> twin_fractions;
  /// Those among the scored reflections, and those that were left out on request.
  std::vector<Outlier> outliers;
  std::vector<Outlier> left_out;
  /// Of a few strong reflections of the first data file.
  std::vector<RockingCurve> rocking_curves;
  /// What the optimiser varied, after the best step. Least squares has one list: site by site, and then for each data
  /// file its thickness and twin fractions.
  NamedArrays parameters;

  /// At the start and after each step. That of least squares is the pooled wR, with any restraints.
  std::vector<double> losses;
  /// The same for the rotations that were held out, if any.
  std::vector<double> held_out_losses;
  /// An index into the losses.
  int best_step = 0;
  Ending ending = Ending::step_limit;
  /// From least squares only: the largest shift that another step would make, in standard uncertainties.
  std::optional<double> largest_shift;
  int restraints = 0;
  EpochSeconds seconds_per_epoch;
  DifferenceMap difference_map;
  /// Against the other hand, if that has been refined too.
  std::optional<HandTest> hand;

  /// Whether least squares stopped with a shift that a journal would query.
  [[nodiscard]] bool is_unconverged() const { return largest_shift >= 0.05; }
};

/// Refines the model against these rotations. What the settings have preprocessing search for is searched again as the
/// model improves. Least squares makes the first searches too, so it needs no preprocessing. If it is cancelled, the
/// result holds only the start, the losses and the ending.
[[nodiscard]] Refinement refine(const Experiment& experiment, std::span<const Alignment> alignments,
                                const RefinementOptions& options = {});

}  // namespace wholestep::bloch
