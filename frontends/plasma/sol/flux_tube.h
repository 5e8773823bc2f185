#pragma once

#include <wholestep/system.h>

namespace wholestep::plasma::sol {

/// Isothermal flow from a source at the middle of a field line to a Bohm sheath at each end:
///
///   dn/dt + d(n v)/dx = S0 exp(-(x - length / 2)^2 / w^2)
///   d(n v)/dt + d(n v^2 + c^2 n)/dx = 0
[[nodiscard]] System flux_tube(std::int64_t cells, double length);

}  // namespace wholestep::plasma::sol
