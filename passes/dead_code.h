#pragma once

#include "ir/graph.h"

namespace wholestep::passes {

/// Removes what no result depends on, including unused state, inputs and results of loops and branches.
/// The parameters of the graph itself stay.
[[nodiscard]] ir::Graph remove_dead_code(const ir::Graph& graph);

/// The same, for a graph that is to return only some of its results.
[[nodiscard]] ir::Graph keep_results(const ir::Graph& graph, const ir::Mask& results);

/// The parameters on which some of the results depend.
[[nodiscard]] ir::Mask needed_parameters(const ir::Graph& graph, const ir::Mask& results);

}  // namespace wholestep::passes
