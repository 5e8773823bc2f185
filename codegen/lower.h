#pragma once

#include "codegen/kernel_ir.h"
#include "ir/plan.h"

namespace wholestep::codegen {

struct Lowered {
  Module module;
  ir::Schedule schedule;
};

/// Turns each group of a plan into a kernel. Groups that differ only in their buffers share one.
[[nodiscard]] Lowered lower(const ir::Plan& plan, const ir::Machine& machine);

}  // namespace wholestep::codegen
