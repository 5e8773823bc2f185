#pragma once

#include "ir/graph.h"

namespace wholestep::passes {

/// Folds constants, drops ops that do nothing, merges chains of views and moves broadcasts past elementwise work.
/// Every rewrite is exact under IEEE arithmetic: x * 1 goes, while x * 0, x - x and x + 0 stay.
[[nodiscard]] ir::Graph simplify(const ir::Graph& graph);

}  // namespace wholestep::passes
