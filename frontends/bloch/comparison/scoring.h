#pragma once

#include "frontends/bloch/comparison/simulator.h"
#include "frontends/bloch/scores.h"

namespace wholestep::bloch {

/// All the figures of a simulation, in the order of the rotations. So many parameters were refined, besides scales.
[[nodiscard]] Scores score(const Simulator& simulator, const Simulation& simulation, int refined_parameters);

}  // namespace wholestep::bloch
