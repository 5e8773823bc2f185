#pragma once

#include <map>

#include "frontends/workflows/run/stability.h"
#include "frontends/workflows/study/substitution.h"

namespace wholestep::workflows {

/// What the choice of a method asks of the start of a case, and of the corners of a study's ranges. Each answer is
/// found only if it is needed. All is collective.
class Survey {
 public:
  Survey(const Setup& setup, const Options& options);

  /// The step, in units of the shortest time scale that an integrator treats explicitly. A state that starts at rest
  /// may hide its stiffness, as one does whose radicals are still to form, so it is also taken an Euler step later.
  double time_scales(const Integrator& integrator);

  /// Takes the first steps, as many as cost little, and some of them again in halves.
  [[nodiscard]] Rehearsal rehearsal_of(const Integrator& integrator) const;

  /// The least peak of a field that evolves and is not zero, up to 1. If all are zero, what a step would add.
  [[nodiscard]] double scale() const;

 private:
  const Setup& setup_;
  CompileOptions options_;
  /// The first is the deck's own.
  std::vector<Conditions> starts_;
  /// With and without the linear terms.
  std::map<bool, double> time_scales_;
};

}  // namespace wholestep::workflows
