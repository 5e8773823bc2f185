#pragma once

#include <functional>
#include <optional>
#include <vector>

namespace wholestep::bloch {

struct Sample {
  std::vector<double> point;
  double loss = 0;
  std::vector<double> gradient;
};

struct Objective {
  /// There is no sample at a point that may not be tried.
  std::function<std::optional<Sample>(const std::vector<double>& point)> sample;
  /// The length of a step, as a multiple of the longest that is allowed.
  std::function<double(const std::vector<double>& step)> overreach;
};

/// Full BFGS steps, for a loss whose Hessian is near the identity, until the norm of the gradient is within the
/// tolerance or the trials are spent. There is no result if that gains nothing, or if the first step fails.
///
/// Unlike wholestep::lbfgs it has no line search. Near the minimum, propagation in float32 hides the gain in the loss
/// long before it hides the gradient, and a search would spend its trials there.
[[nodiscard]] std::optional<Sample> secant_search(const Objective& objective, const Sample& start, double tolerance,
                                                  int max_trials);

}  // namespace wholestep::bloch
