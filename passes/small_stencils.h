#pragma once

#include <vector>

#include "ir/graph.h"

namespace wholestep::passes {

/// For each node that is a few operations on neighbouring elements of one array, such as a difference, how many; and 0
/// for any other. To compute one again where it is needed reads nothing that was not to be read anyway.
[[nodiscard]] std::vector<int> small_stencil_costs(const ir::Graph& graph);

}  // namespace wholestep::passes
