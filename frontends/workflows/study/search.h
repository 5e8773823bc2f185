#pragma once

#include <wholestep/optimise.h>

#include "frontends/workflows/study/fit_record.h"
#include "frontends/workflows/study/objective.h"

namespace wholestep::workflows {

/// Compiles the derivatives that the deck's method needs and runs it, reporting progress. What it finds is left in the
/// record. It is cancelled once the loss meets the goal.
[[nodiscard]] StopReason minimise(Study& study, const Misfit& misfit, const SearchSpace& space, FitRecord& record,
                                  const Stoppable& stoppable);

}  // namespace wholestep::workflows
