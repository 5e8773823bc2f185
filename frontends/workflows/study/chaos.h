#pragma once

#include "frontends/workflows/study/linearisation.h"
#include "frontends/workflows/study/objective.h"
#include "frontends/workflows/study/study.h"

namespace wholestep::workflows {

/// In a chaotic run a derivative grows without bound, while the response to any finite change stays bounded. So where
/// a gradient foresees an enormous response to a change of 1%, this makes that change, and compares.
///
/// If the run responds far less, the gradient of a time average says nothing of the average, and one that would hold
/// only for changes near rounding says nothing at all: those are Errors. Any other still describes this one trajectory,
/// so it draws a warning, and the result is true.
[[nodiscard]] bool check_for_chaos(Study& study, const Response& response, const GradientPlan& plan,
                                   const Tensor& point, const Linearisation& found);

}  // namespace wholestep::workflows
