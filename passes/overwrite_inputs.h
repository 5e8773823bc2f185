#pragma once

#include "ir/plan.h"

namespace wholestep::passes {

/// Lets a kernel write an output over an input that nothing needs afterwards. The stores then land on cache lines that
/// the same thread has just read, so none has to be fetched, from memory or from another core, only to be overwritten.
void overwrite_dying_inputs(ir::Plan& plan);

}  // namespace wholestep::passes
