#pragma once

#include "frontends/cli/study/rollout.h"

namespace wholestep::cli {

/// How far a run is from the targets of a fit. The loss is half the sum over the targets of
/// weight * mean((observed - target)^2), and by default a weight is 1 / mean(target^2), so that units do not matter.
class Misfit {
 public:
  /// Reads the target arrays. One that cannot be used is an InputError.
  Misfit(const Case& setup, const FitPlan& plan);

  /// The loss is half the sum of their squares.
  [[nodiscard]] Evaluation residuals(const Tensor& point, const Conditions& conditions) const;
  [[nodiscard]] Evaluation loss(const Tensor& point, const Conditions& conditions) const;
  [[nodiscard]] std::int64_t residual_count() const { return targets_.size(); }

 private:
  Rollout rollout_;
  // Packed like the observables. As tensors they are hidden arguments of compiled code, and no part of it.
  Tensor targets_;
  Tensor factors_;
};

}  // namespace wholestep::cli
