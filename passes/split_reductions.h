#pragma once

#include "ir/plan.h"

namespace wholestep::passes {

/// Turns a long reduction into a tree of short ones, fixed by the index alone. The branches can run on any threads
/// with the same result, and rounding errors grow with the depth of the tree rather than with the length.
/// A very short one, such as a dot product in space, is written out as elementwise work, which fuses with its users.
[[nodiscard]] ir::Graph split_reductions(const ir::Graph& graph, const ir::Machine& machine);

}  // namespace wholestep::passes
