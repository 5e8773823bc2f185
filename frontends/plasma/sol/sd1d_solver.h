#pragma once

#include "frontends/plasma/sol/sd1d.h"

namespace wholestep::plasma::sol {

/// Steady states of SD1D at a given upstream density, by pseudo-transient continuation. The multiplier of the source is
/// one more unknown. Each step of the system finds one such state, whose derivatives are implicit.
struct Sd1dSolver {
  Sd1d model;
  /// One for each step, which starts from the state of the last. If there are none, the density is a parameter.
  std::vector<double> densities;
  double first_multiplier = 0;
  double first_step = 0;
  /// Below this error the steps are Newton's.
  double newton_switch = 0;
  double tolerance = 0;
  std::int64_t max_iterations = 0;

  /// A step that does not converge leaves `converged` at 0. In a study it leaves NaN.
  [[nodiscard]] System system() const;
  [[nodiscard]] Integrator integrator() const;
};

}  // namespace wholestep::plasma::sol
