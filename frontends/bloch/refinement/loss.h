#pragma once

#include "frontends/bloch/refinement/minimiser.h"

namespace wholestep::bloch {

struct SummedLoss : Loss {
  /// How many residuals are in each part. A rotation that the model gives no intensity has none.
  int fitted_terms = 0;
  int held_out_terms = 0;
};

/// The sum over views and thicknesses of the chosen residual. The fitted part includes the restraints.
[[nodiscard]] SummedLoss total_loss(const Simulator& simulator, const Simulation& simulation);

/// Of the fitted part.
[[nodiscard]] Model loss_gradient(Simulator& simulator, const Simulation& simulation);

}  // namespace wholestep::bloch
