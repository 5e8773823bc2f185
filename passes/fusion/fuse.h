#pragma once

#include <string>

#include "ir/plan.h"

namespace wholestep::passes {

/// Turns a graph of real values into a plan, with the kernels that `find_clusters` chooses.
/// Each value gets its own buffer, and control flow passes values by copying; later passes remove both excesses.
[[nodiscard]] ir::Plan fuse(const ir::Graph& graph, const ir::Machine& machine, bool share_kernels);

/// The model's labels for what a group computes, then the kind of work: "advection (FFTs on axis 0: 2 inverse)".
[[nodiscard]] std::string kernel_name(const ir::Group& group);

}  // namespace wholestep::passes
