#pragma once

#include <CLI/App.hpp>
#include <string>

#include "frontends/cli/options.h"

// The flags that commands on decks and on experiments share.

namespace wholestep::cli {

/// --set, for keys of `subject`.
void add_overrides(CLI::App& command, CommonOptions& options, const std::string& subject);

/// All the others.
void add_common_options(CLI::App& command, CommonOptions& options);

/// Those of DRBX's `run` that stand for keys of its format. Add them after --set, which they override.
void add_drbx_flags(CLI::App& command, DeckOptions& options);

}  // namespace wholestep::cli
