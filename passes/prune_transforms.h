#pragma once

#include "ir/graph.h"

namespace wholestep::passes {

/// Folds zero padding before an inverse FFT, and truncation after a forward one, into the band of the transform, so
/// that modes known to be zero or unwanted are never stored or computed. Run it before split_complex.
[[nodiscard]] ir::Graph prune_transforms(const ir::Graph& graph);

}  // namespace wholestep::passes
