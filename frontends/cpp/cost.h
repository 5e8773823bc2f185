#pragma once

#include <wholestep/compile.h>

#include "codegen/cuda/target.h"
#include "ir/schedule.h"

// Each launch is taken to cost a fixed time, and its memory traffic and arithmetic at the device's usual rates.

namespace wholestep::detail {

[[nodiscard]] Cost cost_on_cpu(const ir::Schedule& schedule, const ir::Machine& machine, int threads);
[[nodiscard]] Cost cost_on_gpu(const ir::Schedule& schedule, const codegen::cuda::Target& target, bool can_steer);

void add_to(Cost& total, const Cost& more, double times = 1);

}  // namespace wholestep::detail
