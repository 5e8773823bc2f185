#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "frontends/workflows/study/quantities.h"
#include "frontends/workflows/study/study.h"

namespace wholestep::workflows {

/// Needs at least two samples.
[[nodiscard]] Estimate estimate_from(std::span<const double> samples);

/// Runs the case for inputs drawn about `centre`, and returns the samples of each element of the plan's objectives.
/// One that blows up is an Error that gives its inputs; `usual` holds the values at the centre. Ranks share the runs,
/// and each gets all the samples. They are saved as they come, and those of a study that was stopped are taken up.
[[nodiscard]] std::vector<std::vector<double>> draw_samples(Study& study, const Rollout& rollout, const UqPlan& plan,
                                                            const Tensor& centre, const Tensor& usual,
                                                            const Stoppable& stoppable);

struct Uncertainty {
  Observable objective;
  /// One, or for a profile one at each of its points.
  std::vector<Spread> spreads;

  [[nodiscard]] bool is_profile() const { return !objective.shape.empty(); }
  [[nodiscard]] bool has_linear_estimate() const {
    return std::ranges::none_of(spreads, [](const Spread& spread) { return std::isnan(spread.linear_sigma); });
  }
};

}  // namespace wholestep::workflows
