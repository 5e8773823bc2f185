#pragma once

#include <optional>
#include <vector>

#include "frontends/bloch/structure.h"

// How well a model fits the data. A figure that the data do not define is absent, and never 0 or NaN.

namespace wholestep::bloch {

struct RotationScore {
  int index = 0;
  /// Each at its own best scale, and at the best of several thicknesses. They need two reflections and a positive sum
  /// of intensities, and R_obs also needs an observed reflection.
  std::optional<double> wr2;
  std::optional<double> robs;
  std::optional<double> wr;
  /// The k of wR2.
  std::optional<double> scale;
  int scored = 0;
  /// Of those, the ones with Io > 3 sigma.
  int observed = 0;
  /// Of several, the one with the least residual.
  double thickness = 0;
  bool held_out = false;
};

/// Jana's figures, whose sums run over all the rotations that have a score, each at the scale that minimises its wR.
struct PooledScore {
  std::optional<double> r_obs;
  std::optional<double> r_all;
  std::optional<double> wr_all;
  std::optional<double> goodness_of_fit;
  int observed = 0;
  int reflections = 0;
  /// The scales, and whatever was searched or refined.
  int parameters = 0;
};

struct ScoredReflection {
  int rotation = 0;
  Miller index{};
  double observed = 0;
  double sigma = 0;
  /// At the scale of the pooled figures.
  double calculated = 0;
};

/// A reflection of a rotation. The index 000 stands for all that it has.
struct Outlier {
  int rotation = 0;
  Miller index{};

  [[nodiscard]] bool is_whole_rotation() const { return index == Miller{}; }
  friend bool operator==(const Outlier&, const Outlier&) = default;
};

struct Scores {
  std::vector<RotationScore> rotations;
  /// Plain means over the rotations that have a value.
  std::optional<double> mean_wr2;
  std::optional<double> mean_robs;
  PooledScore pooled;
  /// With a split, the same for the rotations that were held out.
  std::optional<PooledScore> pooled_held_out;
  /// Those that the pooled figures count.
  std::vector<ScoredReflection> reflections;
};

}  // namespace wholestep::bloch
