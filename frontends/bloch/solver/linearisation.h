#pragma once

#include "frontends/bloch/solver/propagation.h"

// The derivatives of many intensities at once, from the Bloch waves of one tilt.
//
// A change of the coupling from beam q to beam p reaches beam h if the incident wave has come into q before it, and p
// goes into h after it. Nearly all of that has either one of the few strong beams for q, or h itself for p. Those terms
// cost a few products of matrices for all h together, however many parameters lie behind the couplings. The others,
// of three or more weak scatterings, are left out. Absorption is taken to first order.

namespace wholestep::bloch {

/// Each has a last axis for the chosen beams h. Those by couplings are cotangents, of the couplings' type.
struct TiltDerivatives {
  /// int64 [strong]: the beams q.
  Tensor strong;
  /// [strong, beams p, h].
  Tensor from_strong;
  /// [beams q, h], and zero where q is strong.
  Tensor into_own;
  /// float64 [4, h]: by the thickness, the two turns and the fraction.
  Tensor by_mounting;
};

/// For a block of one tilt and one thickness.
[[nodiscard]] TiltDerivatives tilt_derivatives(const Specimen& specimen, const BeamSet& beams, const Tensor& chosen,
                                               bool absorbing);

}  // namespace wholestep::bloch
