#pragma once

#include "passes/transpose.h"

namespace wholestep::passes {

/// The cotangents of the operands of a loop, branch or call. Each computes its own coefficients again: a loop becomes
/// a reverse_scan that repeats a step in order to undo it, which later passes improve on.
[[nodiscard]] Cotangents transpose_control(ir::Builder& builder, const ir::Node& node, const ir::Mask& linear,
                                           const ir::Tangents& cotangents);

}  // namespace wholestep::passes
