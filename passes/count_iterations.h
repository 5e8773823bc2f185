#pragma once

#include "ir/builder.h"

namespace wholestep::passes {

/// The scan that does what a while loop does, which is the form that can be reversed. Adds to the builder the loop
/// that counts its steps, in which dead-code removal leaves only what the test depends on.
[[nodiscard]] ir::Node as_scan(ir::Builder& builder, const ir::Node& while_loop);

}  // namespace wholestep::passes
