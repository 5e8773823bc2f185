#pragma once

#include "frontends/bloch/comparison/simulator.h"
#include "frontends/bloch/refine.h"

namespace wholestep::bloch {

/// Adds what follows from the structure and the scores of a result, whose simulation this is: the difference
/// potential, rocking curves, outliers and warnings.
void add_findings(Refinement& result, const Simulator& simulator, const Simulation& simulation);

}  // namespace wholestep::bloch
