#pragma once

#include "frontends/cli/run/output_folder.h"
#include "frontends/cli/run/provenance.h"
#include "frontends/cli/run/stepper.h"

namespace wholestep::cli {

struct Start {
  Provenance provenance;
  Snapshot snapshot;
};

/// Where the folder's restart file left off, or an InputError if the case cannot carry on from there.
[[nodiscard]] Start resumed_start(const OutputFolder& folder, const Case& setup);

}  // namespace wholestep::cli
