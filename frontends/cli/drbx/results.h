#pragma once

#include "frontends/cli/run/journal.h"
#include "frontends/cli/run/record.h"

// The files that DRBX writes when a run ends. They are made from the history, and cover the frames of this leg.

namespace wholestep::cli::drbx {

/// Writes the arrays if the case asks for them, a frame at a time. Returns DRBX's entries for the summary and the log.
[[nodiscard]] Json write_arrays(const Case& setup, const OutputFolder& folder, const Provenance& provenance);

/// The entries that the log has beyond those of the summary.
[[nodiscard]] Json log_entries(const Case& setup, const OutputFolder& folder, const std::filesystem::path& deck_file,
                               const Journal& journal);

}  // namespace wholestep::cli::drbx
