#pragma once

#include <wholestep/system.h>

namespace wholestep::plasma::sol {

/// The equations of SD1D (Dudson et al. 2019) as DRBX has them: density, momentum and pressure of a plasma and of its
/// atoms, along a tube that widens beyond the X-point. The work of the pressures omits the area, so a tube that widens
/// does not conserve energy. Parameters are in SI and eV, and the state is normalised.
struct Sd1d {
  std::int64_t cells = 0;
  /// In m^-3, eV and T.
  double unit_density = 0;
  double unit_temperature = 0;
  double unit_field = 0;
  double atomic_mass = 0;
  bool charge_exchange = true;
  bool recombination = true;
  /// Whether the momentum leaves at the state on the target, and not at the limited ones beside it.
  bool momentum_flux_on_face = false;

  /// In the order of a state.
  [[nodiscard]] static std::vector<Field> fields();
  [[nodiscard]] static std::vector<Parameter> parameters();
  [[nodiscard]] static std::vector<Quantity> diagnostics();

  /// `multiplier` scales the source of particles.
  [[nodiscard]] Tensors rates(const Tensors& state, const Tensor& multiplier, const NamedTensors& parameters) const;
  [[nodiscard]] NamedTensors diagnose(const Tensors& state, const Tensor& multiplier,
                                      const NamedTensors& parameters) const;
  /// A guess at a steady state.
  [[nodiscard]] Tensors start(const NamedTensors& parameters) const;
  /// In m.
  [[nodiscard]] double unit_length() const;
};

}  // namespace wholestep::plasma::sol
