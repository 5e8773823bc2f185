#pragma once

#include <vector>

#include "ir/graph.h"

namespace wholestep::ir {

/// The types of a node's results, given those of its operands. Throws ModelError, at the node's origin, if it has none.
[[nodiscard]] std::vector<Type> infer_types(const Node& node, const std::vector<Type>& operands);

/// Throws unless operands precede their users, parameters are listed in order, and every type is the inferred one.
void verify(const Graph& graph);

}  // namespace wholestep::ir
