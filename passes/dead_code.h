#pragma once

#include "ir/graph.h"

namespace wholestep::passes {

/// Removes what no result depends on, including unused state, inputs and results of loops and branches.
/// The parameters of the graph itself stay.
[[nodiscard]] ir::Graph remove_dead_code(const ir::Graph& graph);

}  // namespace wholestep::passes
