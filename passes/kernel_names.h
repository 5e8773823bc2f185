#pragma once

#include <string>

#include "ir/plan.h"

namespace wholestep::passes {

/// The model's labels for what a group computes, then the kind of work: "advection (FFTs on axis 0: 2 inverse)".
[[nodiscard]] std::string kernel_name(const ir::Group& group);

}  // namespace wholestep::passes
