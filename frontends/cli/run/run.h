#pragma once

#include "frontends/cli/options.h"

namespace wholestep::cli {

inline constexpr const char* advice_on_solves =
    "a larger solver.max_iterations or solver.tolerance, or a smaller time.dt, may help";

/// Runs a deck to its last step or to an interrupt. A run that is refused or that fails throws.
[[nodiscard]] ExitStatus run(const RunOptions& options);

}  // namespace wholestep::cli
