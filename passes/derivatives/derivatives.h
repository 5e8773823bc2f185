#pragma once

// Forward mode is linearisation. Reverse mode is linearisation and then transposition.

#include "ir/graph.h"

namespace wholestep::passes {

enum class Purpose : std::uint8_t { evaluation, transposition };

/// Forward-mode differentiation by the `active` parameters. The new graph takes all the old parameters and then a
/// tangent for each active one. It returns all the old results and then a tangent of each.
///
/// A loop carries its tangents beside its state. Nothing is computed for a tangent that is known to be zero.
[[nodiscard]] ir::Graph linearise(const ir::Graph& graph, const ir::Mask& active, Purpose purpose);

/// Carries out every `transposed`, and removes `checkpoint`, `custom` and `stop_gradient`, which have then done their
/// work. It comes first in the pipeline: until then a transpose is one node, which other transforms can go through.
[[nodiscard]] ir::Graph expand_derivatives(const ir::Graph& graph);

}  // namespace wholestep::passes
