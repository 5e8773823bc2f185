#pragma once

#include <wholestep/case.h>

#include "frontends/workflows/common/reporter.h"
#include "frontends/workflows/study/quantities.h"

// The key time.method, and what `auto` makes of a case.

namespace wholestep::workflows {

struct Setup;

/// The values that a study may give an input.
struct Range {
  Input input;
  double least = 0;
  double most = 0;
};

struct MethodPlan {
  /// Empty for a model's own choice.
  std::string name;
  double tolerance = 0;
  /// By default it follows from the size of the initial fields.
  std::optional<double> absolute_tolerance;
  std::int64_t max_attempts = 0;
  /// The method must serve these too.
  std::vector<Range> ranges;
};

/// After the model and the precision.
void read_method(Config& deck, Setup& setup);

/// Collective, once the equations are folded. Settles the integrator, and warns of a step that is too long for it.
void choose_method(Setup& setup, const Options& options, bool resumes, Reporter& reporter);

/// Collective. The same warning at the end of a long run of written equations, whose rates may have grown.
void warn_of_late_instability(const Setup& setup, const Tensors& state, std::int64_t steps_taken, Reporter& reporter);

/// The same case, for which `auto` will choose a method that serves every corner of these.
[[nodiscard]] Case for_ranges(const Case& subject, std::vector<Range> ranges);

/// Collective. The longest step that is stable at a state, by the Jacobian there. It is infinite if any is.
[[nodiscard]] double stability_limit(const Setup& setup, const Tensors& state);

/// Such as "time.dt = 0.1 is 4 times the stability limit of rk4, which is about 0.025; 0.02 would do".
[[nodiscard]] std::string too_long_text(const Setup& setup, double limit);

}  // namespace wholestep::workflows
