#pragma once

#include <optional>
#include <vector>

#include "frontends/bloch/crystal/atoms.h"
#include "frontends/bloch/experiment.h"

namespace wholestep::bloch {

struct Preprocessing {
  /// For each rotation that is not ignored. This is all that inference and refinement need.
  std::vector<Alignment> alignments;
  /// If thicknesses were searched: the grid, and for each alignment the residuals on it, or none if it has no score.
  std::vector<double> thickness_grid;
  std::vector<std::vector<double>> thickness_residuals;
};

/// What is fitted for each rotation on its own, and by which residual.
struct Searches {
  bool thickness = false;
  bool orientation = false;
  Residual residual = Residual::wr2;

  /// For each rotation. Of the three angles, a turn about the beam changes nothing.
  [[nodiscard]] int parameters() const { return (thickness ? 1 : 0) + (orientation ? 2 : 0); }
};

/// Fits each alignment to these atoms. One that cannot be scored stays as it is. Progress counts rotations, as if other
/// ranks kept pace with this one. There is no result if it cancels on any.
[[nodiscard]] std::optional<Preprocessing> align(const Experiment& experiment, const Atoms& atoms,
                                                 std::vector<Alignment> start, const Searches& searches,
                                                 const Progress& progress = {});

/// Those that the settings ask for.
[[nodiscard]] Searches first_searches(const Settings& settings);

/// Makes them for the starting model, from the nominal alignments.
[[nodiscard]] std::optional<Preprocessing> preprocess(const Experiment& experiment, const Progress& progress = {});

}  // namespace wholestep::bloch
