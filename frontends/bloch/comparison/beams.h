#pragma once

#include <vector>

#include "frontends/bloch/measurement.h"
#include "frontends/bloch/settings.h"
#include "frontends/bloch/solver/reflection_table.h"

namespace wholestep::bloch {

/// Cuts the tilts of a rocking into segments, and lists the beams of each. Only its geometry is read.
[[nodiscard]] std::vector<Segment> find_segments(const Rocking& rocking, const BlochwaveSettings& settings);

/// A rocking with nearly the same intensities for less work. It has only as many tilts as sample the fringes of this
/// thickness, times `fineness`, and each has only the beams that it excites itself.
[[nodiscard]] Rocking thinned(const Rocking& rocking, const BlochwaveSettings& settings, double thickness,
                              double fineness);

/// Whether a frame sweeps enough of a reflection's rocking curve to score it, and some segment has it as a beam.
[[nodiscard]] bool is_scored(const Miller& h, const Rocking& rocking, const Measurement& measurement,
                             const BlochwaveSettings& settings);

}  // namespace wholestep::bloch
