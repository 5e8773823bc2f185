#pragma once

#include <optional>
#include <vector>

#include "frontends/bloch/crystal/atoms.h"
#include "frontends/bloch/preprocess.h"
#include "frontends/bloch/solver/exposure.h"

// A search against a rough model takes up some of that model's errors, and a refinement at those alignments would keep
// them. So the searches of preprocessing are made again as the model improves.

namespace wholestep::bloch {

/// What is fitted for each rotation on its own, and by which residual.
struct Searches {
  bool thickness = false;
  bool orientation = false;
  Residual residual = Residual::wr2;

  /// For each rotation. Of the three angles, a turn about the beam changes nothing.
  [[nodiscard]] int parameters() const { return (thickness ? 1 : 0) + (orientation ? 2 : 0); }
};

[[nodiscard]] std::vector<double> thickness_grid(const ThicknessGridSettings& settings);

/// At every difference of two beams in any orientation, and in the precision of the propagation.
[[nodiscard]] Potential potential_everywhere(const Experiment& experiment, const Atoms& atoms);

/// Fits each alignment to these atoms. One that cannot be scored stays as it is. Progress counts rotations, as if other
/// ranks kept pace with this one. There is no result if it cancels on any.
[[nodiscard]] std::optional<Preprocessing> align(const Experiment& experiment, const Atoms& atoms,
                                                 std::vector<Alignment> start, const Searches& searches,
                                                 const Progress& progress = {});

/// Those that the settings ask for.
[[nodiscard]] Searches first_searches(const Settings& settings);

/// Those of a refinement: the same, less that for thicknesses if they are refined, and by the residual that is
/// minimised.
[[nodiscard]] Searches later_searches(const Settings& settings);

}  // namespace wholestep::bloch
