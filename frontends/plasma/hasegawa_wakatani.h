#pragma once

#include <wholestep/wholestep.h>

namespace wholestep::plasma {

/// Resistive drift-wave turbulence on a doubly periodic box (Hasegawa and Wakatani 1983). With lap(phi) = zeta:
///
///   d(zeta)/dt = -[phi, zeta]                    + alpha (phi - n) - nu (-lap)^p zeta - mu zeta
///   d(n)/dt    = -[phi, n]   - kappa d(phi)/dy   + alpha (phi - n) - nu (-lap)^p n    - mu n
struct HasegawaWakatani {
  /// As Fourier modes, except where a function says otherwise.
  struct State {
    Tensor vorticity;
    Tensor density;
  };

  struct Parameters {
    Tensor alpha = 1.0;  ///< Adiabaticity.
    Tensor kappa = 1.0;  ///< Background density gradient.
    Tensor nu = 1e-3;    ///< Hyperviscosity.
    Tensor mu = 0.0;     ///< Friction.
  };

  /// Means over the box.
  struct Diagnostics {
    Tensor flux;            ///< -n d(phi)/dy
    Tensor resistive_loss;  ///< alpha (n - phi)^2
    Tensor energy;          ///< (n^2 + |grad phi|^2) / 2
    Tensor enstrophy;       ///< (n - zeta)^2 / 2
    Tensor mean_square;     ///< zeta^2 + n^2
  };

  SpectralGrid grid;
  /// Removes the y-average from phi - n, which lets zonal flows grow (Numata, Ball and Dewar 2007).
  bool modified = false;
  /// p.
  int viscosity_order = 2;

  /// These equations on a domain of two axes, with the names that decks use.
  [[nodiscard]] static System system(Domain domain, bool modified = false, int viscosity_order = 2);

  /// Projects fields on the grid on to the band.
  [[nodiscard]] State to_spectral(const State& fields) const;
  /// The fields on the grid.
  [[nodiscard]] State to_real(const State& state) const;

  /// Parameters of any precision are rounded to the grid's.
  [[nodiscard]] State rates(const State& state, const Parameters& parameters) const;
  [[nodiscard]] State advance(const State& state, const Parameters& parameters, const Tensor& dt,
                              const Tensor& steps) const;
  [[nodiscard]] Diagnostics diagnostics(const State& state, const Parameters& parameters) const;
};

}  // namespace wholestep::plasma
