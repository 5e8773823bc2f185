#pragma once

#include <string>

#include "ir/plan.h"

namespace wholestep::passes {

/// Makes a loop of cheap, large stencils take several steps in each iteration, which fusion then tiles together: the
/// state passes through memory once for them all. Run it after `contract`, and no bit changes.
[[nodiscard]] ir::Graph unroll_stencils(const ir::Graph& graph, const ir::Machine& machine);

/// Turns a graph of real values into a plan, with the kernels that `find_clusters` chooses.
/// Each value gets its own buffer, and control flow passes values by copying; later passes remove both excesses.
[[nodiscard]] ir::Plan fuse(const ir::Graph& graph, const ir::Machine& machine, bool share_kernels);

/// The model's labels for what a group computes, then the kind of work: "advection (FFTs on axis 0: 2 inverse)".
[[nodiscard]] std::string kernel_name(const ir::Group& group);

}  // namespace wholestep::passes
