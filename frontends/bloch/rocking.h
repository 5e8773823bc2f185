#pragma once

#include <vector>

#include "frontends/bloch/structure.h"

namespace wholestep::bloch {

/// Tilts that share a list of beams.
struct Segment {
  int first_tilt = 0;
  int last_tilt = 0;
  /// Sorted, and holding 000.
  std::vector<Miller> beams;
};

/// The geometry of one rotation: all that a simulation needs besides the potential and the thickness.
struct Rocking {
  /// W, which takes a Miller triple to its reciprocal vector at no tilt.
  Matrix3 orientation = identity3;
  std::vector<Matrix3> tilts;
  /// What each tilt's intensities count for in the sum.
  std::vector<double> weights;
  /// In order, covering every tilt once.
  std::vector<Segment> segments;
  /// The reflections whose intensities are asked for. They may repeat, and one that is in no list has none.
  std::vector<Miller> wanted;
  /// K, in the crystal.
  double wavenumber = 0;
};

}  // namespace wholestep::bloch
