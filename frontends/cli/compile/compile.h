#pragma once

#include "frontends/cli/options.h"

namespace wholestep::cli {

/// The command `compile`: puts in the cache all that `run` or `grad` of a deck needs, and runs none of it.
void compile_ahead(const AheadOfTimeOptions& options);

}  // namespace wholestep::cli
