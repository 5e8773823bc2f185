#pragma once

#include "ir/builder.h"
#include "passes/derivatives/cotangent_sum.h"

namespace wholestep::passes {

/// Adds to a builder the adjoint of a graph in its `linear` parameters, applied to cotangents of its results. The
/// coefficients are computed from the `arguments`; those of the linear parameters serve only as stand-ins.
///
/// Throws a ModelError at any op on the way that is not linear, which only a custom rule can bring about.
[[nodiscard]] Cotangents transpose(ir::Builder& builder, const ir::Graph& graph, const ir::Mask& linear,
                                   const ir::Values& arguments, const ir::Tangents& cotangents);

/// The arguments for the region of a `transposed` node, with `values` for its linear parameters.
[[nodiscard]] ir::Values region_arguments(const ir::Node& transposed, const ir::Values& values);

[[noreturn]] void reject_nonlinear(const ir::Node& node);

/// The cotangents of the operands of a loop, branch or call. Each computes its own coefficients again: a loop becomes
/// a reverse_scan that repeats a step in order to undo it, which later passes improve on.
[[nodiscard]] Cotangents transpose_control(ir::Builder& builder, const ir::Node& node, const ir::Mask& linear,
                                           const ir::Tangents& cotangents);

/// The scan that does what a while loop does, which is the form that can be reversed. Adds to the builder the loop
/// that counts its steps, in which dead-code removal leaves only what the test depends on.
[[nodiscard]] ir::Node as_scan(ir::Builder& builder, const ir::Node& while_loop);

}  // namespace wholestep::passes
