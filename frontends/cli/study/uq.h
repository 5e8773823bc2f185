#pragma once

#include "frontends/cli/options.h"

namespace wholestep::cli {

/// The command `uq`: the spread of objectives under uncertain numbers, to first order and by Monte Carlo.
void quantify_uncertainty(const StudyOptions& options);

}  // namespace wholestep::cli
