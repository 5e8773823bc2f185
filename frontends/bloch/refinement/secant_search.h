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
  /// A step, cut down to what is allowed.
  std::function<std::vector<double>(std::vector<double> step)> shortened;
  std::function<bool(const std::vector<double>& gradient)> is_small;
  /// The Hessian is taken to have one block for so many of the first coordinates, and one for each further pair.
  std::size_t shared = 0;
  /// A pair with a gradient this short stays where it is, and so does not disturb the others.
  double small_for_a_pair = 0;
};

/// Full BFGS steps in each block, for a loss whose Hessian is near the identity, until the gradient is small or the
/// trials are spent. There is no result if that gains nothing.
///
/// Unlike wholestep::lbfgs it has no line search. Near the minimum, propagation in float32 hides the gain in the loss
/// long before it hides the gradient, and a search would spend its trials there.
[[nodiscard]] std::optional<Sample> secant_search(const Objective& objective, const Sample& start, int max_trials);

}  // namespace wholestep::bloch
