#pragma once

#include "ir/plan.h"

namespace wholestep::passes {

/// Places every intermediate buffer in one arena, reusing the space of those that are no longer needed.
/// Also lays out the slots of each tape.
void plan_memory(ir::Plan& plan);

}  // namespace wholestep::passes
