#pragma once

// What a reversed loop stores, and what it computes again.

#include "ir/graph.h"

namespace wholestep::passes {

/// A gradient has a scan for the value, and a reverse_scan that takes the same steps again before it undoes them.
/// This merges the two forward sweeps, so that the steps are taken once. What lay between them, from the last state to
/// its cotangent, becomes the turn of the reverse_scan.
[[nodiscard]] ir::Graph join_sweeps(const ir::Graph& graph);

/// To undo a step, a reverse_scan needs values that the step itself computed. This chooses which of them go on the
/// tape and which are computed again, for the least cost in memory traffic and arithmetic together. For a spectral
/// RK4 step that is the four stage states. The choice does not depend on the budget, so neither does any bit.
[[nodiscard]] ir::Graph choose_residuals(const ir::Graph& graph);

/// The forward variables of a reverse_scan that a checkpoint must hold: those on which undoing a step depends.
/// The others, such as running sums and stacked outputs, are read only at the turn, before any step is repeated.
[[nodiscard]] ir::Mask checkpointed_variables(const ir::Node& reverse_scan);

}  // namespace wholestep::passes
