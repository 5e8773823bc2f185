#pragma once

#include "ir/plan.h"

namespace wholestep::passes {

/// Turns a graph of real values into a plan, with the kernels that `find_clusters` chooses.
/// Each value gets its own buffer, and control flow passes values by copying; later passes remove both excesses.
[[nodiscard]] ir::Plan fuse(const ir::Graph& graph, const ir::Machine& machine, bool share_kernels);

}  // namespace wholestep::passes
