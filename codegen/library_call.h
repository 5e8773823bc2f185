#pragma once

#include "ir/plan.h"

namespace wholestep::codegen {

/// Fills in the call, the buffers and the tiles of a launch, for a group that a library carries out.
void describe_library_call(const ir::Group& group, ir::Launch& launch);

}  // namespace wholestep::codegen
