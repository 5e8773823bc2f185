#pragma once

#include "frontends/cli/options.h"

namespace wholestep::cli {

/// Checks and compiles all that a run would, then prints the resolved deck, with its kernels and memory as comments.
void inspect(const InspectOptions& options);

}  // namespace wholestep::cli
