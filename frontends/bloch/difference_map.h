#pragma once

#include <wholestep/array.h>

#include <vector>

#include "frontends/bloch/structure.h"

namespace wholestep::bloch {

class Simulator;
struct Simulation;

struct Peak {
  Vector3 position{};
  /// In e/Å.
  double height = 0;
  int nearest_site = 0;
  /// In Å, to that site itself: the position is the image of the peak that is nearest to it.
  double distance = 0;
};

/// The potential that the data have and the model lacks, in e/Å.
struct DifferenceMap {
  /// float64, on a grid along a, b and c that starts at the origin and covers the cell.
  Array values;
  double rms = 0;
  double least = 0;
  double greatest = 0;
  /// The highest first, and only one of any that symmetry makes equal.
  std::vector<Peak> peaks;
};

[[nodiscard]] DifferenceMap difference_map(const Simulator& simulator, const Simulation& simulation);

}  // namespace wholestep::bloch
