#pragma once

#include <vector>

#include "frontends/bloch/refinement/minimiser.h"
#include "frontends/bloch/refinement/restraints.h"
#include "frontends/bloch/refinement/unknowns.h"

// What least squares minimises: sqrt(w) (sqrt(k Ic) - Fo) for each fitted reflection, with each rotation at its exact
// scale k, and then the restraints.

namespace wholestep::bloch {

struct WeightedResiduals {
  std::vector<double> values;
  /// How many of them are reflections, and the sum of their squares.
  std::size_t reflections = 0;
  double chi_squared = 0;
  /// The root of the sum of all the squares over that of w Fo², which without restraints is the pooled wR.
  Loss loss;
};

[[nodiscard]] WeightedResiduals weighted_residuals(const Simulator& simulator, const BondRestraints& restraints,
                                                   const Simulation& simulation);

/// Of half the sum of their squares.
[[nodiscard]] Model squares_gradient(Simulator& simulator, const BondRestraints& restraints,
                                     const Simulation& simulation);

/// Their derivatives by each unknown in turn. What a change of scale could do is projected out of each rotation's, so
/// the shifts and the covariances are those of refining the scales as well (Kaufman's variable projection).
[[nodiscard]] std::vector<double> residual_jacobian(Simulator& simulator, const BondRestraints& restraints,
                                                    const Unknowns& unknowns, const Simulation& simulation);

}  // namespace wholestep::bloch
