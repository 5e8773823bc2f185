#pragma once

#include "codegen/lower.h"

namespace wholestep::codegen {

/// For a GPU, where even an empty kernel takes a microsecond or two: makes each run of small launches one kernel, in
/// which a single block does their work in turn. Results do not change by a bit.
void join_small_kernels(Lowered& lowered);

}  // namespace wholestep::codegen
