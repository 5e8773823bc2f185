#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "frontends/bloch/experiment.h"

namespace wholestep::bloch {

/// Intensities are counts, with the variance I + background.
struct Detector {
  /// Of the strongest reflection in a data file.
  double peak_counts = 1e4;
  double background = 4;
  /// With a seed, Gaussian noise of that variance is added.
  std::optional<std::int64_t> noise_seed;
};

/// The experiment's measurements with the intensities of its starting model, averaged over the sample's thicknesses.
/// Their own observations, if any, are dropped: a frame lists each reflection out to dstar_max that it would score,
/// and an ignored frame lists none.
[[nodiscard]] std::vector<Measurement> simulate(const Experiment& experiment, const Detector& detector = {});

}  // namespace wholestep::bloch
