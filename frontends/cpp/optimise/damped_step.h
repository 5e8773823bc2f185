#pragma once

#include "frontends/cpp/optimise/domain.h"
#include "frontends/cpp/optimise/linear_model.h"

namespace wholestep::optimise {

struct Proposal {
  Vector x;
  /// By how much the model's loss is lower there. The bounds can make it negative.
  double gain = 0;
};

/// Where a damped Gauss-Newton step from `point` leads, within the bounds. The damping weighs the step of each unknown
/// by its sensitivity. As it grows the step turns into a short one down the projected gradient, which always gains.
[[nodiscard]] Proposal damped_step(const LinearModel& model, const Point& point, const Domain& domain,
                                   const Vector& sensitivities, double damping);

}  // namespace wholestep::optimise
