#pragma once

#include "ir/graph.h"

namespace wholestep::passes {

/// Replaces each complex value by its real and imaginary planes, so that vector code needs no shuffles.
///
/// A real number made complex has no imaginary part, and an imaginary literal has no real part, as in Annex G of C.
/// No arithmetic is spent on such a part: i k z takes two products, and an infinity in z does not spread as NaN.
/// Complex parameters and results of the graph itself become real, with a last axis of 2 and the same bytes.
[[nodiscard]] ir::Graph split_complex(const ir::Graph& graph);

}  // namespace wholestep::passes
