#pragma once

#include "passes/cotangent_sum.h"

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

}  // namespace wholestep::passes
