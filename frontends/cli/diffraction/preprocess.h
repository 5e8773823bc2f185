#pragma once

#include <vector>

#include "frontends/cli/diffraction/results.h"

namespace wholestep::cli::diffraction {

/// The files that `align` writes. Those of other data are kept; any others can be made again.
[[nodiscard]] Holding saved_preprocessing(const Job& job, const std::filesystem::path& folder);

/// The orientation and thickness of each rotation after preprocessing. They are taken from the output folder if they
/// were found there for the same inputs, settings, device and build, and are otherwise found now and saved there.
[[nodiscard]] std::vector<bloch::Alignment> align(const Job& job, const Results& results);

}  // namespace wholestep::cli::diffraction
