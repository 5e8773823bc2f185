#pragma once

#include <vector>

#include "frontends/bloch/comparison/simulator.h"

// The fit has many minima in the thickness and in each orientation. These look over a grid for the deepest, from which
// least squares can go on.

namespace wholestep::bloch {

/// The sum of the residuals of the first views of a simulation.
[[nodiscard]] double misfit(Residual kind, std::span<const View> views, const Simulation& simulation);

/// The same alignments, with the one thickness for each data file at which the starting model fits a sample of its
/// rotations best.
[[nodiscard]] std::vector<Alignment> survey_thicknesses(const Experiment& experiment,
                                                        std::vector<Alignment> alignments);

/// The best orientation for each view, around its nominal one. As in preprocessing, each trial is scored on the
/// reflections that it would select. A view keeps its own if it fits within its noise, or is precessed.
[[nodiscard]] std::vector<Matrix3> survey_orientations(const Simulator& simulator, const Simulation& simulation);

}  // namespace wholestep::bloch
