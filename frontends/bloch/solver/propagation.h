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

/// The constants of a block. Beams that only fill it up are 000 again, and no tilt has them.
struct BlockTensors {
  BeamSet beams;
  /// int32 [beams], and ReflectionTable::entries.
  Tensor keys;
  Tensor entries;
  /// int32: where the values of its electron start in the potential.
  Tensor first_entry;
  /// [1 + twin laws]: what 1 and the fractions of the twins count for in that of its domain.
  Tensor domain;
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

/// int32 [beams, beams]: where each coupling is among the values of the potential.
[[nodiscard]] Tensor places_of_couplings(const BlockTensors& block);
/// From the values at those places and Mounting::numbers, with couplings of this type.
[[nodiscard]] Specimen specimen_of(const Tensor& u, const Tensor& mounting, const BlockTensors& block, DType dtype);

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
  /// Of the couplings.
  DType dtype = DType::complex128;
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
