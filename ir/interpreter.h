#pragma once

#include <vector>

#include "ir/graph.h"

namespace wholestep::ir {

/// Runs a graph one op at a time, by each op's reference semantics. It is the oracle for every pass and back end.
[[nodiscard]] std::vector<Array> interpret(const Graph& graph, const std::vector<const Array*>& arguments);

/// Checks and applies one op that belongs to no graph. The node's own operands and types are ignored.
[[nodiscard]] std::vector<Array> evaluate(Node node, const std::vector<const Array*>& operands);

}  // namespace wholestep::ir
