#pragma once

#include "ir/plan.h"

namespace wholestep::passes {

/// Gives a blocked layout to the buffers that are transformed along an axis other than the last. A strip of columns
/// is then one run of whole cache lines, which no other thread shares.
void choose_layouts(ir::Plan& plan, const ir::Machine& machine);

}  // namespace wholestep::passes
