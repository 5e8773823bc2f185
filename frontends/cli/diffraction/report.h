#pragma once

#include <string>

#include "frontends/bloch/refine.h"
#include "frontends/cli/diffraction/job.h"

namespace wholestep::cli::diffraction {

/// How a refinement ended, and its scores beside those that it started from.
[[nodiscard]] std::string outcome_text(const Job& job, const bloch::Refinement& refinement);

/// Where the time of an epoch went.
[[nodiscard]] std::string epoch_table(const bloch::EpochSeconds& epoch);

/// The whole account: inputs, outcome, atoms, rotations and settings.
[[nodiscard]] std::string refinement_report(const Job& job, const bloch::Refinement& refinement);

}  // namespace wholestep::cli::diffraction
