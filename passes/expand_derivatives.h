#pragma once

#include "ir/graph.h"

namespace wholestep::passes {

/// Carries out every `transposed`, and removes `checkpoint`, `custom` and `stop_gradient`, which have then done their
/// work. It comes first in the pipeline: until then a transpose is one node, which other transforms can go through.
[[nodiscard]] ir::Graph expand_derivatives(const ir::Graph& graph);

}  // namespace wholestep::passes
