#pragma once

#include "ir/graph.h"

namespace wholestep::passes {

/// To undo a step, a reverse_scan needs values that the step itself computed. This chooses which of them go on the
/// tape and which are computed again, for the least cost in memory traffic and arithmetic together. For a spectral
/// RK4 step that is the four stage states. The choice does not depend on the budget, so neither does any bit.
[[nodiscard]] ir::Graph choose_residuals(const ir::Graph& graph);

}  // namespace wholestep::passes
