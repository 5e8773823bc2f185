#pragma once

#include "ir/rules.h"

// The derivative rules of the elementwise ops. At a kink, the tangent is the mean of those on either side.

namespace wholestep::ir {

[[nodiscard]] Tangent elementwise_tangent(const Linearisation& at);
[[nodiscard]] Tangent elementwise_transpose(const Transposition& at, int operand);

}  // namespace wholestep::ir
