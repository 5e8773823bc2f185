#pragma once

#include <span>
#include <vector>

#include "frontends/cli/study/study.h"

namespace wholestep::cli {

/// What samples say of a distribution. The errors are standard errors, from the samples themselves.
struct Estimate {
  double mean = 0;
  double mean_error = 0;
  double sigma = 0;
  double sigma_error = 0;
};

/// Needs at least two samples.
[[nodiscard]] Estimate estimate_from(std::span<const double> samples);

/// Runs the case for inputs drawn about `centre`, and returns the samples of each element of the plan's objectives.
/// One that blows up is an Error that gives its inputs; `usual` holds the values at the centre. Ranks share the runs,
/// and each gets all the samples. They are saved as they come, and those of a study that was stopped are taken up.
[[nodiscard]] std::vector<std::vector<double>> draw_samples(Study& study, const Rollout& rollout, const UqPlan& plan,
                                                            const Tensor& centre, const Tensor& usual);

}  // namespace wholestep::cli
