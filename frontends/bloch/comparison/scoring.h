#pragma once

#include "frontends/bloch/comparison/simulator.h"
#include "frontends/bloch/scores.h"

namespace wholestep::bloch {

/// All the figures of a simulation, in the order of the rotations. So many parameters were refined, and so many were
/// searched for each rotation, besides its scale.
[[nodiscard]] Scores score(const Simulator& simulator, const Simulation& simulation, int refined_parameters,
                           int searched_parameters = 0);

}  // namespace wholestep::bloch
