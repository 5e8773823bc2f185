#pragma once

#include "ir/graph.h"

namespace wholestep::passes {

/// The forward variables of a reverse_scan that a checkpoint must hold: those on which undoing a step depends.
/// The others, such as running sums and stacked outputs, are read only at the turn, before any step is repeated.
[[nodiscard]] ir::Mask checkpointed_variables(const ir::Node& reverse_scan);

}  // namespace wholestep::passes
