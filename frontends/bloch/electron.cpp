#include "frontends/bloch/electron.h"

#include <cmath>
#include <initializer_list>

namespace wholestep::bloch {
namespace {

/// In eV, and in eV Å.
constexpr double rest_energy = 510998.95;
constexpr double planck_times_light = 12398.419843;

}  // namespace

Electron electron_of_energy(double energy) {
  const double gamma = 1 + energy / rest_energy;
  return {.energy = energy,
          .wavelength = planck_times_light / std::sqrt(energy * (energy + 2 * rest_energy)),
          .gamma = gamma,
          .beta = std::sqrt(1 - 1 / (gamma * gamma))};
}

Electron electron_of_wavelength(double wavelength) {
  const double energy = std::hypot(rest_energy, planck_times_light / wavelength) - rest_energy;
  for (const double usual : {100e3, 200e3, 300e3}) {
    if (std::abs(energy - usual) <= 0.005 * usual) return electron_of_energy(usual);
  }
  return electron_of_energy(energy);
}

}  // namespace wholestep::bloch
