#pragma once

#include "ir/graph.h"

namespace wholestep::passes {

/// Moves work that is the same on every iteration, such as 1 / (kx * kx + ky * ky), out of loop bodies.
/// Run it before fusion, which would bury that work inside kernels. Results keep every bit.
[[nodiscard]] ir::Graph hoist_invariants(const ir::Graph& graph);

}  // namespace wholestep::passes
