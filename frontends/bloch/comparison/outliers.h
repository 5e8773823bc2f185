#pragma once

#include <vector>

#include "frontends/bloch/scores.h"

namespace wholestep::bloch {

/// Whether it lies so far below zero that no noise explains it.
[[nodiscard]] bool is_impossible(const ScoredReflection& reflection);

/// Misfits are weighted differences of amplitudes, and the usual one is the median over the rotations of their rms, or
/// 1 if that is more. A rotation is an outlier if its median misfit is over twice the usual. A reflection of any other
/// is one if it is impossible, or if its misfit is over `threshold` times the usual.
[[nodiscard]] std::vector<Outlier> find_outliers(const Scores& scores, double threshold);

}  // namespace wholestep::bloch
