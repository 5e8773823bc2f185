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

/// Makes the searches that the settings ask for against the starting model, from the nominal alignments. Progress
/// counts rotations. There is no result if it cancels.
[[nodiscard]] std::optional<Preprocessing> preprocess(const Experiment& experiment, const Progress& progress = {});

}  // namespace wholestep::bloch
