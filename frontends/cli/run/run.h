#pragma once

#include <wholestep/error.h>

#include <string>

#include "frontends/cli/options.h"

namespace wholestep::cli {

[[nodiscard]] std::string advice_on(const SolveError& error);

/// Runs a deck to its last step or to an interrupt. A run that is refused or that fails throws.
[[nodiscard]] ExitStatus run(const RunOptions& options);

}  // namespace wholestep::cli
