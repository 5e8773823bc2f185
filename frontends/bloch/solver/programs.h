#pragma once

#include <wholestep/compile.h>

#include <functional>

#include "frontends/bloch/solver/linearisation.h"
#include "frontends/bloch/solver/propagation.h"

namespace wholestep::bloch {

/// The programs for one way to propagate. Each is compiled for a size of block when it first meets one.
struct BlockPrograms {
  /// From a cotangent of the sum over the tilts.
  using Pullback = Program<std::function<Specimen(const Specimen&, const BeamSet&, const Tensor&)>>;

  Program<std::function<Tensor(const Specimen&, const BeamSet&)>> intensities;
  Pullback pullback;
  Pullback pullback_with_turn;
  Program<std::function<TiltDerivatives(const Specimen&, const BeamSet&, const Tensor&)>> linearise;

  /// Intensities are propagated as `exact` says, and their derivatives as `how` does.
  BlockPrograms(const Propagation& exact, const Propagation& how, const CompileOptions& options);
};

}  // namespace wholestep::bloch
