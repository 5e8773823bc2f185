#pragma once

#include "frontends/workflows/case/setup.h"
#include "frontends/workflows/drbx/layout.h"

// DRBX continues a run in legs, each of which starts from the fields and the time in a restart file.

namespace wholestep::workflows::drbx {

/// For Setup::find_start. The case goes on with the leg in its folder if that is the one which `input` asks for, and
/// either --resume is given or the same command left it unfinished. Otherwise it begins a leg from any input. A file
/// that does not suit the case is an InputError that names the difference.
void find_leg(const Layout& layout, const std::optional<std::filesystem::path>& input, Setup& setup,
              const Options& options, Use use, Reporter& reporter);

/// What a restart file records for that.
[[nodiscard]] nlohmann::json leg_entries(const Layout& layout, const Setup& setup);

}  // namespace wholestep::workflows::drbx
