#pragma once

#include "frontends/cli/options.h"

namespace wholestep::cli {

/// The command `compile`: puts what `run` or `grad` of a deck computes in the cache or a file, and runs none of it.
void compile_ahead(const AheadOfTimeOptions& options);

}  // namespace wholestep::cli
