#pragma once

#include "frontends/cli/options.h"

namespace wholestep::cli {

/// Runs a deck to its last step or to an interrupt. A run that is refused or that fails throws.
[[nodiscard]] ExitStatus run(const RunOptions& options);

}  // namespace wholestep::cli
