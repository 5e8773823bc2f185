#pragma once

#include "ir/graph.h"

namespace wholestep::passes {

/// The graph for `size` cases at once. The `batched` parameters, and all the results, gain a first axis of that size.
/// Work that depends on none of those parameters is done once.
[[nodiscard]] ir::Graph batch(const ir::Graph& graph, const ir::Mask& batched, std::int64_t size);

/// The same, where only some results gain the axis. They must include all that depend on a batched parameter.
[[nodiscard]] ir::Graph batch(const ir::Graph& graph, const ir::Mask& batched, const ir::Mask& results,
                              std::int64_t size);

}  // namespace wholestep::passes
