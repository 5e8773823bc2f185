#pragma once

#include "frontends/cli/case.h"
#include "frontends/cli/run/output_folder.h"

// Pictures are drawn from the history file, so those of a resumed run cover all of it. Only the lead
// may draw them.

namespace wholestep::cli {

/// The last fields, the diagnostics against time, and the Poincaré plot of a model that has one.
void write_plots(const Case& setup, const OutputFolder& folder);

/// Returns false, having written nothing, if it was interrupted.
[[nodiscard]] bool write_movie(const Case& setup, const OutputFolder& folder);

}  // namespace wholestep::cli
