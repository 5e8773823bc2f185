#pragma once

#include <wholestep/tensor.h>

// Fits to the atomic rates of hydrogen. Temperatures are in eV, densities in m^-3, and results in m^3/s or eV m^3/s.

namespace wholestep::plasma::sol {

/// From the AMJUEL file of the EIRENE code (D. Reiter). Arguments are clamped to the fitted range, which is 0.1 to 1e4
/// eV and 1e14 to 1e22 m^-3.
namespace amjuel {

[[nodiscard]] Tensor ionisation(const Tensor& temperature, const Tensor& density);
[[nodiscard]] Tensor recombination(const Tensor& temperature, const Tensor& density);
/// For protons and atoms that both have this temperature. For other isotopes, divide it by their mass.
[[nodiscard]] Tensor charge_exchange(const Tensor& temperature);
/// What the electrons lose, to ionisation and to the radiation that goes with it.
[[nodiscard]] Tensor ionisation_cooling(const Tensor& temperature, const Tensor& density);
/// It is negative where three-body recombination returns more of the binding energy than is radiated.
[[nodiscard]] Tensor recombination_cooling(const Tensor& temperature, const Tensor& density);

}  // namespace amjuel

/// Those of the SD1D code (Dudson et al. 2019).
namespace sd1d_rates {

[[nodiscard]] Tensor ionisation(const Tensor& temperature);
[[nodiscard]] Tensor recombination(const Tensor& temperature, const Tensor& density);
[[nodiscard]] Tensor charge_exchange(const Tensor& temperature);

}  // namespace sd1d_rates

}  // namespace wholestep::plasma::sol
