#pragma once

#include <filesystem>

#include "frontends/cli/run/restart.h"

// Restart files that DRBX and wholestep can both start from.

namespace wholestep::cli::drbx {

/// Gives the fields their guards, sets the rest of the state apart from them, and adds DRBX's metadata.
[[nodiscard]] Restart in_drbx_layout(Restart restart, const Case& setup);
/// Undoes that, for a restart that `resume_from` has accepted.
[[nodiscard]] Restart in_own_layout(Restart restart, const Case& setup);

/// Makes the case a new leg that starts from the fields and the time in a file by either program. A file that does
/// not suit the case is an InputError that names the difference.
void start_from(Case& setup, const std::filesystem::path& file, bool quiet);

/// The same for --resume, which goes on with the leg that wrote the file.
void resume_from(Case& setup, const std::filesystem::path& file);

}  // namespace wholestep::cli::drbx
