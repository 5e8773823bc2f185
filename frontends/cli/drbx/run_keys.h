#pragma once

#include <string>

#include "frontends/cli/case.h"

// The keys of a deck in DRBX's format that say how long to run, from where, and what to write.

namespace wholestep::cli::drbx {

/// True if the deck has components and no kind, even where the former is misspelt.
[[nodiscard]] bool is_in_format(Config& deck);

/// Reads nout, timestep, [runtime.logging], [restart], and DRBX's keys of [output].
[[nodiscard]] Case read_run_keys(Config& deck, const Lane& lane);

/// The part that may be costly, for a deck that is finished: checks the lane and the paths of the outputs.
void check(Case& setup, const Lane& lane, const DeckOptions& options);

/// The lines that DRBX's `inspect` prints.
[[nodiscard]] std::string overview(const Case& setup);

}  // namespace wholestep::cli::drbx
