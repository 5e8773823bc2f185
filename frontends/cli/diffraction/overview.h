#pragma once

#include <string>

#include "frontends/cli/diffraction/job.h"

namespace wholestep::cli::diffraction {

[[nodiscard]] std::size_t reflections_in(const bloch::Measurement& data);

/// One line: the structure with its block, the number of rotations, and the device.
[[nodiscard]] std::string headline(const Job& job);

/// What was found in each input file.
[[nodiscard]] std::string overview(const Job& job);

}  // namespace wholestep::cli::diffraction
