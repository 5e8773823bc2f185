#pragma once

#include <wholestep/tensor.h>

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
  /// W.
  Tensor orientation;
  Tensor wavenumber;
};

/// What intensities have first derivatives by.
struct Specimen {
  /// [beams, beams]: U(h_q - h_p) in row q and column p. Its type is that of the propagation.
  Tensor coupling;
  /// A scalar, or a vector of several.
  Tensor thickness;
  /// [2]: a Turn of the orientation.
  Tensor turn;
  /// The share of the crystal that this domain has.
  Tensor fraction;
};

/// The structure matrix of each tilt: A_pq = m_p m_q U(h_q - h_p) off the diagonal.
struct StructureMatrix {
  /// [beams, beams], transposed, and with nothing on its diagonal.
  Tensor coupling;
  /// [tilts, beams], and zero where a tilt lacks a beam.
  Tensor m;
  Tensor diagonal;

  Tensor operator()(const Tensor& psi) const;
  /// [tilts, beams, beams].
  [[nodiscard]] Tensor dense() const;
};

[[nodiscard]] StructureMatrix structure_matrix(const Specimen& specimen, const BeamSet& beams, bool absorbing);
/// [tilts, beams]: 1 for the beam 000.
[[nodiscard]] Tensor incident_wave(const BeamSet& beams, DType dtype);

struct Propagation {
  bool absorbing = false;
  /// The longest series for the exponential, which must suffice unless there is absorption; or 0 to diagonalise.
  int max_terms = 0;
  /// As in ExponentialOptions.
  double tolerance = 0;

  friend auto operator<=>(const Propagation&, const Propagation&) = default;
};

/// [thicknesses..., tilts, beams]: what each tilt adds to the intensities at the exit face.
[[nodiscard]] Tensor exit_intensities(const Specimen& specimen, const BeamSet& beams, const Propagation& how);

}  // namespace wholestep::bloch
