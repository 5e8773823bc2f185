#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "frontends/cli/study/quantities.h"
#include "frontends/cli/study/sampling.h"

namespace wholestep::cli {

/// What uq finds of one number.
struct Spread {
  double value = 0;
  /// By each uncertain input. These two are NaN where they would mislead.
  std::vector<double> derivatives;
  double linear_sigma = 0;
  std::vector<double> samples;
  Estimate sampled;
};

struct Uncertainty {
  Observable objective;
  /// One, or for a profile one at each of its points.
  std::vector<Spread> spreads;

  [[nodiscard]] bool is_profile() const { return objective.kind == Observable::Kind::profile; }
  [[nodiscard]] bool has_linear_estimate() const {
    return std::ranges::none_of(spreads, [](const Spread& spread) { return std::isnan(spread.linear_sigma); });
  }
};

}  // namespace wholestep::cli
