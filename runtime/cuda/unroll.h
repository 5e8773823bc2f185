#pragma once

#include "ir/schedule.h"

namespace wholestep::runtime::cuda {

/// Writes out each short loop that has a constant count and holds only launches, so that it joins the graph of the
/// launches around it. The host takes several times longer to start a kernel than a graph does.
[[nodiscard]] ir::Schedule with_short_loops_unrolled(ir::Schedule schedule);

}  // namespace wholestep::runtime::cuda
