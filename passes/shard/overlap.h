#pragma once

#include "ir/builder.h"
#include "passes/shard/demands.h"

// A step of a loop computes the interior of its results while the halos travel, and their rims afterwards.

namespace wholestep::passes {

/// Divides the demands of a loop's body so, if it needs no exchange but that of its state, and its rims are thin.
[[nodiscard]] Demands with_overlap(const SplitGraph& body, Demands undivided);

/// Puts a result together again from its interior and its rims, whose boxes are as in the demands.
[[nodiscard]] ir::Value with_rims(ir::Builder& builder, ir::Value interior, Box box, const ir::Values& rims,
                                  const Boxes& rim_boxes);

}  // namespace wholestep::passes
