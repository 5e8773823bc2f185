#pragma once

// What is added to the routines of a kernel once they are built.

#include <vector>

#include "codegen/routine_builder.h"

namespace wholestep::codegen {

/// The same routine, with a guard before each access to memory.
[[nodiscard]] Draft with_bounds_checks(Draft draft);

/// Spreads `prefetches`, each of which has one buffer, evenly among the routines of a tile. Each comes a little before
/// the first routine to use its buffer, which may be during the tile before.
///
/// Waiting for another core's cache lines takes as long as the arithmetic on them, and a core can have only a few
/// dozen on their way. So they must be asked for all the time, and not just before they are needed.
[[nodiscard]] std::vector<Draft> with_prefetches(std::vector<Draft> drafts, std::vector<Draft> prefetches);

}  // namespace wholestep::codegen
