#pragma once

#include "frontends/workflows/case/setup.h"
#include "frontends/workflows/output/folder.h"

// Pictures are drawn from the history file, so those of a resumed run cover all of it. Only the lead
// may draw them.

namespace wholestep::workflows {

/// The last fields, the diagnostics against time, and the Poincaré plot of a model that has one.
void write_plots(const Setup& setup, const OutputFolder& folder);

/// Returns false, having written nothing, if it was interrupted.
[[nodiscard]] bool write_movie(const Setup& setup, const OutputFolder& folder, const Observer& observer);

}  // namespace wholestep::workflows
