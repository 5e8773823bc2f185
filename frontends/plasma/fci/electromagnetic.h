#pragma once

#include "frontends/plasma/fci/four_field.h"

namespace wholestep::plasma::fci {

/// DRBX's electromagnetic terms, for a four-field model in Scheme::drbx. The field `ve` then holds v_e - mu A, and each
/// grad_par(f) gains -[A, f] / (rho B). From A = 0, with zero slope on the walls, each pass solves
///
///   (beta mu n_0 - lap_perp) A_new = beta n (v_i - ve) - beta mu (n - n_0) A
///
/// The passes are not tested for convergence, and can diverge where n > 2 n_0.
struct Electromagnetic {
  FourField electrostatic;
  std::int64_t passes = 2;
  /// Of each solve.
  double tolerance = 1e-8;

  /// That of the four-field model, with the parameters `beta` and `n0`, the field `apar`, and four energies.
  [[nodiscard]] System system(const GeometryFamily& family) const;
};

}  // namespace wholestep::plasma::fci
