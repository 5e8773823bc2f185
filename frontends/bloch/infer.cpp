#include "frontends/bloch/infer.h"

#include "frontends/bloch/comparison/scoring.h"
#include "frontends/bloch/preprocess.h"

namespace wholestep::bloch {

Scores infer(const Experiment& experiment, std::span<const Alignment> alignments) {
  Simulator simulator(experiment, alignments);
  return score(simulator, simulator.simulate(simulator.start()), 0, first_searches(experiment.settings()).parameters());
}

}  // namespace wholestep::bloch
