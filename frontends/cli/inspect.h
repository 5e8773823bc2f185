#pragma once

#include "frontends/cli/options.h"

namespace wholestep::cli {

/// Checks and compiles all that a run would, then prints the resolved deck, with its kernels and memory as comments.
/// With a stage to dump, it prints the time step at that stage instead.
void inspect(const DeckOptions& options, const std::optional<std::string>& dump = {});

}  // namespace wholestep::cli
