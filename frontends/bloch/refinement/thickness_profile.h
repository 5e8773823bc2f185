#pragma once

#include <vector>

#include "frontends/bloch/comparison/simulator.h"

namespace wholestep::bloch {

/// One thickness for each data file: the same in every rotation, or that of a slab, t0 / cos(alpha).
struct ThicknessProfile {
  ThicknessProfile(const Simulator& simulator, ThicknessModel model);

  /// For each view: its data file, and its thickness as a multiple of the file's.
  std::vector<int> datasets;
  std::vector<double> factors;
  /// For each data file: the median of what the alignments suggest.
  std::vector<double> start;
};

}  // namespace wholestep::bloch
