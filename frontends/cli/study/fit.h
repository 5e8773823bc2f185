#pragma once

#include "frontends/cli/options.h"

namespace wholestep::cli {

/// The command `fit`: the numbers and initial fields that bring a run closest to its targets.
void fit(const StudyOptions& options);

}  // namespace wholestep::cli
