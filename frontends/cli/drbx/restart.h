#pragma once

#include <filesystem>

#include "frontends/cli/run/restart.h"

// Restart files that DRBX and wholestep can both start from.

namespace wholestep::cli::drbx {

/// Gives the fields their guards, sets the rest of the state apart from them, and adds DRBX's metadata.
[[nodiscard]] Restart in_drbx_layout(Restart restart, const Case& setup);
/// Undoes that, for a restart that `take_up_restart` has accepted.
[[nodiscard]] Restart in_own_layout(Restart restart, const Case& setup);

/// Whether the leg that wrote this began with a restart input, and not with the fields of its deck.
[[nodiscard]] bool began_with_a_file(const Restart& leg);

/// Makes the case go on with the leg in its folder if it resumes, and otherwise a new leg from the fields and the time
/// in its restart input, if it has one. A file that does not suit the case is an InputError that names the difference.
void take_up_restart(Case& setup, const DeckOptions& options);

/// For a case that names a restart input: whether the run is to go on with the leg in its folder. That is so if the
/// leg is the one that the input asks for, and either --resume is given or the same command left it unfinished.
[[nodiscard]] bool resumes_leg(const Case& setup, const OutputOptions& options);

/// Whether the run writes its own restart files over its restart input.
[[nodiscard]] bool replaces_restart_input(const Case& setup);

}  // namespace wholestep::cli::drbx
