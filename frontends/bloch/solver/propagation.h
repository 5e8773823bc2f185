#pragma once

#include <wholestep/compile.h>

#include <functional>

namespace wholestep::bloch {

/// The tilts and beams of a block.
struct BeamSet {
  /// [3, beams]: their Miller indices.
  Tensor indices;
  /// [tilts, 3]: the last row of each tilt's matrix, which is the optical axis as the untilted crystal sees it.
  Tensor axes;
  /// [tilts, beams]: whether the tilt has the beam.
  Tensor present;
  /// [tilts]
  Tensor weights;
  Tensor wavenumber;
};

/// What intensities have first derivatives by.
struct Specimen {
  /// [beams, beams]: U(h_q - h_p) in row q and column p. Its type is that of the propagation.
  Tensor coupling;
  /// A scalar, or a vector of several.
  Tensor thickness;
  /// W.
  Tensor orientation;
};

struct Propagation {
  bool absorbing = false;
  /// The longest series for the exponential, which must suffice unless there is absorption; or 0 to diagonalise.
  int max_terms = 0;
  /// As in ExponentialOptions.
  double tolerance = 0;

  friend auto operator<=>(const Propagation&, const Propagation&) = default;
};

/// [thicknesses..., tilts, beams]: the wave at the exit face.
[[nodiscard]] Tensor exit_wave(const Specimen& specimen, const BeamSet& beams, const Propagation& how);

/// [thicknesses..., beams]: its intensities, summed over the tilts.
[[nodiscard]] Tensor summed_intensities(const Specimen& specimen, const BeamSet& beams, const Propagation& how);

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
