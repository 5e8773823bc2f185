#pragma once

#include <wholestep/system.h>

namespace wholestep::plasma::sol {

/// A field line from an upstream point of given density to a target, with recycled atoms of density g:
///
///   dn/dt + d(n v)/ds = I - R                         dg/dt = d/ds (D d(g T)/ds) - I + R
///   d(m n v)/dt + d(m n v^2 + 2 n T)/ds = -m v (X + R)
///   d(3 n T + m n v^2 / 2)/dt + d(n v (5 T + m v^2 / 2) - kappa T^(5/2) dT/ds)/ds = -losses
///
/// I, R and X are AMJUEL's ionisation, recombination and charge exchange. Densities are in 1e19 m^-3, temperatures in
/// eV, lengths in m, times in ms, and fluxes of power in MW/m^2. docs/reference/sol.md has the rest.
struct Leg {
  std::int64_t cells = 0;
  /// The distance to the target is length sinh(packing (1 - x)) / sinh(packing), with cells that are equal in x.
  double packing = 0;
  /// If not, the temperature is a fixed field.
  bool balances_power = true;

  [[nodiscard]] System system() const;
};

}  // namespace wholestep::plasma::sol
