#pragma once

#include <vector>

#include "frontends/bloch/refinement/minimiser.h"
#include "frontends/bloch/refinement/unknowns.h"

// What least squares minimises: sqrt(w) (sqrt(k Ic) - Fo) for each fitted reflection, with each rotation at its exact
// scale k; the restraints; and each turn over turn_sigma, which keeps it where the listed beams are the right ones.

namespace wholestep::bloch {

/// In degrees.
inline constexpr double turn_sigma = 0.1;

struct WeightedResiduals {
  /// How many of them are reflections, and the sum of their squares.
  std::size_t reflections = 0;
  double chi_squared = 0;
  /// The root of the sum of all the squares over that of w Fo², which without restraints is the pooled wR.
  Loss loss;
};

[[nodiscard]] WeightedResiduals weighted_residuals(const Simulator& simulator, const Simulation& simulation);

/// Of half the sum of their squares, by the unknowns.
[[nodiscard]] std::vector<double> squares_gradient(Simulator& simulator, const Unknowns& unknowns,
                                                   const Simulation& simulation);

/// Their derivatives as NormalEquations takes them, with a block for each fitted view. What a change of scale could do
/// is projected out of each, so the shifts and the covariances are those of refining the scales as well (Kaufman's
/// variable projection).
[[nodiscard]] std::vector<Array> residual_jacobian(Simulator& simulator, const Unknowns& unknowns,
                                                   const Simulation& simulation, double fineness);

}  // namespace wholestep::bloch
