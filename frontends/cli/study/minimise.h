#pragma once

#include <wholestep/optimise.h>

#include "frontends/cli/study/fit_record.h"
#include "frontends/cli/study/misfit.h"

namespace wholestep::cli {

/// Compiles the derivatives that the deck's method needs and runs it, reporting progress. What it finds is left in the
/// record. It is cancelled once the loss meets the goal.
[[nodiscard]] StopReason minimise(Study& study, const Misfit& misfit, const SearchSpace& space, FitRecord& record);

}  // namespace wholestep::cli
