#pragma once

#include "ir/graph.h"

namespace wholestep::passes {

/// Merges the repeats that the builder cannot see: b * a with a * b, and one value passed to a region twice.
[[nodiscard]] ir::Graph merge_common_subexpressions(const ir::Graph& graph);

}  // namespace wholestep::passes
