#pragma once

#include "frontends/cli/run/output_folder.h"
#include "frontends/cli/run/provenance.h"
#include "frontends/cli/run/stepper.h"

// Whether a run may begin, given what its output folder already holds. Every refusal is an InputError.

namespace wholestep::cli {

struct Start {
  Provenance provenance;
  Snapshot snapshot;
};

/// Passes if the folder holds no results under this name, or only those that the run would write again.
void expect_no_other_case(const OutputFolder& folder, const Provenance& provenance);

/// Where the folder's restart file left off, provided that the case can carry on from there.
[[nodiscard]] Start resumed_start(const OutputFolder& folder, const Case& setup);

}  // namespace wholestep::cli
