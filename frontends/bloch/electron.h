#pragma once

namespace wholestep::bloch {

struct Electron {
  /// Kinetic, in eV.
  double energy = 0;
  /// In Å.
  double wavelength = 0;
  /// The Lorentz factor, and the speed as a fraction of light's.
  double gamma = 1;
  double beta = 0;
};

[[nodiscard]] Electron electron_of_energy(double energy);

/// Files give few digits of the wavelength, so an energy within 0.5 % of 100, 200 or 300 keV is taken to be that.
[[nodiscard]] Electron electron_of_wavelength(double wavelength);

}  // namespace wholestep::bloch
