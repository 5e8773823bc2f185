#pragma once

#include "ir/plan.h"

namespace wholestep::passes {

/// Removes copies by giving both ends one buffer, wherever their contents are never needed at once. The state of a
/// loop is then updated in place, and results are computed where the caller wants them.
void update_in_place(ir::Plan& plan);

}  // namespace wholestep::passes
