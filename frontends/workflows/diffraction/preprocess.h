#pragma once

#include <vector>

#include "frontends/workflows/diffraction/job.h"

namespace wholestep::workflows::diffraction {

/// The files that `align` writes. Those of other data are kept; any others can be made again.
[[nodiscard]] FileGroup saved_preprocessing(const Job& job, const std::filesystem::path& folder);

/// The orientation and thickness of each rotation after preprocessing. They are taken from the output folder if they
/// were found there for the same inputs, settings, device and build, and are otherwise found now and saved there.
[[nodiscard]] std::vector<bloch::Alignment> align(const Job& job, const JobFolder& folder);

}  // namespace wholestep::workflows::diffraction
