#pragma once

#include "frontends/bloch/refinement/minimiser.h"
#include "frontends/bloch/refinement/restraints.h"

namespace wholestep::bloch {

/// The sum over views and thicknesses of the chosen residual. The fitted part includes the restraints.
[[nodiscard]] Loss total_loss(const Simulator& simulator, const BondRestraints& restraints,
                              const Simulation& simulation);

/// Of the fitted part.
[[nodiscard]] Model loss_gradient(Simulator& simulator, const BondRestraints& restraints, const Simulation& simulation);

}  // namespace wholestep::bloch
