#pragma once

#include "ir/graph.h"

namespace wholestep::ir {

/// The real arithmetic operations of a node that has no regions. An FFT counts as 5 n log2(n) a line, half if real.
[[nodiscard]] double flops_of(const Graph& graph, const Node& node);

}  // namespace wholestep::ir
