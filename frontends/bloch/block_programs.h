#pragma once

#include <wholestep/compile.h>

#include <functional>

#include "frontends/bloch/propagation.h"

namespace wholestep::bloch {

template <class... Arguments>
using BlockProgram = Program<std::function<Tensor(const Specimen&, const BeamSet&, const Arguments&...)>>;
using PullbackProgram = Program<std::function<Specimen(const Specimen&, const BeamSet&, const Tensor&)>>;

/// The programs for one way to propagate. Each is compiled for a size of block when it first meets one.
struct BlockPrograms {
  BlockProgram<> intensities;
  PullbackProgram pullback;
  PullbackProgram pullback_with_orientation;
  BlockProgram<Tensor, Tensor> pushforward;

  /// Intensities are propagated as `exact` says, and their derivatives as `how` does.
  BlockPrograms(const Propagation& exact, const Propagation& how, const CompileOptions& options);
};

}  // namespace wholestep::bloch
