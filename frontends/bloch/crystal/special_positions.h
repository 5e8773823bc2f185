#pragma once

#include "frontends/bloch/structure.h"

namespace wholestep::bloch {

/// The position of a site, moved on to every symmetry element that it misses only by the rounding of its coordinates,
/// as 0.333, 0.667 misses a threefold axis. Any other keeps every bit, so a site that is split by disorder stays split.
[[nodiscard]] Vector3 unrounded_position(const Structure& structure, const Site& site);

/// The special position within 0.1 Å of a site, if the site is too full for its images to be alternatives to it.
[[nodiscard]] std::optional<Vector3> implied_position(const Structure& structure, const Site& site);

}  // namespace wholestep::bloch
