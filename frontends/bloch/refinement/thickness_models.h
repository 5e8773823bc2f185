#pragma once

#include <vector>

#include "frontends/bloch/comparison/simulator.h"
#include "frontends/bloch/refinement/parametrisation.h"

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

/// The name of the parameters of a ThicknessProfile.
inline constexpr const char* log_thickness = "log_thickness";

/// Adds the parameters of the thickness model. The function gives [views, thicknesses], and is empty if they are fixed.
[[nodiscard]] Decoder add_thickness_parameters(RawParameters& raw, const Simulator& simulator);

}  // namespace wholestep::bloch
