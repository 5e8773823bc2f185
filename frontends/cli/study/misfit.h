#pragma once

#include "frontends/cli/study/rollout.h"

namespace wholestep::cli {

/// How far a run is from the targets of a fit. The loss is half the sum over every value of every target of
/// weight * (observed - target)^2, so with weights of 1 / sigma^2 it is half of chi squared. By default a weight is
/// 1 / sum(target^2), so that neither units nor the size of the grid matter.
class Misfit {
 public:
  /// The rollout observes what the targets are of, and there is a value for each.
  Misfit(Rollout rollout, const std::vector<Target>& targets, const std::vector<Array>& values);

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

/// What identifies the targets and the weights of the deck's [fit]. Any files are read for their checksums.
[[nodiscard]] Settings settings_of_targets(const Case& setup);

}  // namespace wholestep::cli
