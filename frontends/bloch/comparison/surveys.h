#pragma once

#include <vector>

#include "frontends/bloch/comparison/simulator.h"

// The fit has many minima in the thickness and in each orientation. These look over a grid for the deepest, from which
// least squares can go on.

namespace wholestep::bloch {

/// The sum of the residuals of the first views of a simulation.
[[nodiscard]] double misfit(Residual kind, std::span<const View> views, const Simulation& simulation);

/// The factor for the thicknesses of a data file with which a model best fits a sample of its rotations. It tries those
/// points of the settings' grid that differ by the fraction `spacing`.
[[nodiscard]] double survey_thickness(const Simulator& simulator, const Model& model, int dataset, double spacing);

/// The best orientation for each view, around its nominal one. As in preprocessing, each trial is scored on the
/// reflections that it would select. A view keeps its own if it fits within its noise, or is precessed.
[[nodiscard]] std::vector<Matrix3> survey_orientations(const Simulator& simulator, const Simulation& simulation);

}  // namespace wholestep::bloch
