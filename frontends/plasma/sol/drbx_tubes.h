#pragma once

#include <wholestep/system.h>

// DRBX's first-order models of one field line, with its flaws. flux_tube.h and leg.h have the corrected ones.

namespace wholestep::plasma::sol {

/// Isothermal flow between two targets. Their loads are found for given temperatures, and do not act on the flow.
struct DrbxFluxTube {
  std::int64_t cells = 0;
  double length = 0;
  double density_floor = 0;
  /// These two are only for the loads.
  double sheath_density_floor = 0;
  double sheath_temperature_floor = 0;

  [[nodiscard]] System system() const;
};

/// Flow from a plane of symmetry to a target at a given temperature, with atoms that diffuse back. A step is split
/// into transport, reactions and diffusion, so the system is for `exact_steps`.
struct DrbxRecycling {
  std::int64_t cells = 0;
  double density_floor = 0;
  /// In m^-3 and eV.
  double unit_density = 0;
  double unit_temperature = 0;

  [[nodiscard]] System system() const;
};

}  // namespace wholestep::plasma::sol
