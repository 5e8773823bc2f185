#pragma once

#include "passes/clusters.h"

namespace wholestep::passes {

/// Joins chains of large stencils into wavefronts, so that the arrays between them never exist whole.
///
/// A map becomes a stage of the wavefront that holds its first readers, if they read it within a few rows of their own.
/// It then runs just far enough ahead of them, and keeps only the rows that they still need, which stay in the cache.
[[nodiscard]] std::vector<Cluster> tile_stencils(const ir::Graph& graph, const std::vector<Cluster>& clusters,
                                                 const ir::Machine& machine);

}  // namespace wholestep::passes
