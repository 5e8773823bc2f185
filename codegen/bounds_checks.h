#pragma once

#include "codegen/routine_builder.h"

namespace wholestep::codegen {

/// The same routine, with a guard before each access to memory.
[[nodiscard]] Draft with_bounds_checks(Draft draft);

}  // namespace wholestep::codegen
