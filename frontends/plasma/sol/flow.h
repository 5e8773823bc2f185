#pragma once

#include <wholestep/system.h>

// Finite volumes for flow along a field line. The fluxes are smooth in the state, as Newton's method needs.

namespace wholestep::plasma::sol {

/// Electrons and ions have one temperature, so the pressure is 2 n T.
struct Flow {
  Tensor density;
  Tensor velocity;
  Tensor temperature;
  /// Of an ion, in units of temperature over speed squared.
  Tensor mass;

  /// Isothermal.
  [[nodiscard]] Tensor sound_speed() const;
  [[nodiscard]] Flow in_cell(std::int64_t index) const;
};

/// Of n, of n v, and of 3 n T + m n v^2 / 2.
struct Fluxes {
  Tensor particles;
  Tensor momentum;
  Tensor energy;
};

/// What the flow carries, with the work of its pressure.
[[nodiscard]] Fluxes carried_by(const Flow& flow);

/// On the faces between cells: Rusanov's fluxes, of states with van Albada's slopes. They are second order.
[[nodiscard]] Fluxes inner_fluxes(const Flow& flow);

/// At the entrance of a sheath that lies ahead of a cell. A flow slower than `least_speed` expands to that speed
/// through an isothermal rarefaction, and a faster one leaves as it is.
[[nodiscard]] Flow at_sheath(const Flow& last, const Tensor& least_speed);

/// For Equations::precondition. It is exact for rates of these fields that read as far as `inner_fluxes` does.
[[nodiscard]] Equations::Inverse banded_inverse(const Equations::Function& rates,
                                                const std::vector<std::string>& fields);

}  // namespace wholestep::plasma::sol
