#pragma once

#include <optional>
#include <vector>

#include "frontends/bloch/experiment.h"

namespace wholestep::bloch {

struct Preprocessing {
  /// For each rotation that is not ignored. This is all that inference and refinement need.
  std::vector<Alignment> alignments;
  /// If thicknesses were searched: the grid, and for each alignment the residuals on it, or none if it has no score.
  std::vector<double> thickness_grid;
  std::vector<std::vector<double>> thickness_residuals;
};

/// Fits the thickness and orientation of each rotation to the starting model, as far as the settings ask. A rotation
/// that cannot be scored keeps its nominal values. Progress counts rotations, as if other ranks kept pace with this
/// one. There is no result if it cancels on any.
[[nodiscard]] std::optional<Preprocessing> preprocess(const Experiment& experiment, const Progress& progress = {});

}  // namespace wholestep::bloch
