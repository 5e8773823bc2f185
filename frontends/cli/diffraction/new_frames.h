#pragma once

#include <cstdint>

#include "frontends/bloch/measurement.h"
#include "frontends/cli/diffraction/options.h"

namespace wholestep::cli::diffraction {

/// Frames with no reflections, evenly spaced about α = 0, of a crystal that lies at random.
[[nodiscard]] bloch::Measurement new_frames(const bloch::Cell& cell, const FrameOptions& options, std::int64_t seed);

}  // namespace wholestep::cli::diffraction
