#pragma once

#include <memory>

#include "frontends/bloch/refinement/minimiser.h"
#include "frontends/bloch/refinement/restraints.h"

namespace wholestep::bloch {

/// Adam, AdamW or L-BFGS, as the settings say, on the sum of the rotations' residuals. The arguments must outlive it.
[[nodiscard]] std::unique_ptr<Minimiser> make_descent(Simulator& simulator, const BondRestraints& restraints);

}  // namespace wholestep::bloch
