#pragma once

#include "ir/graph.h"

namespace wholestep::passes {

/// A gradient has a scan for the value, and a reverse_scan that takes the same steps again before it undoes them.
/// This merges the two, so that the steps are taken once. What lay between them, from the last state to its
/// cotangent, becomes the turn of the reverse_scan.
[[nodiscard]] ir::Graph join_sweeps(const ir::Graph& graph);

}  // namespace wholestep::passes
