#pragma once

#include <wholestep/tensor.h>

#include <span>

#include "frontends/bloch/settings.h"

// Thermal diffuse scattering in the Einstein model (Bird and King, Acta Cryst. A46, 202, 1990). With b = 8 pi² U_eq,
//
//   f'(g, b) = (lambda_C / 2 beta) * integral of f(|g/2 + q|) f(|g/2 - q|) [1 - exp(-(b/2) (q² - g²/4))] d²q
//
// over the plane. The angular part of that does not depend on b, so it is tabulated once, on Chebyshev nodes in g.
// The radial sum and the interpolation are left to the graph, so that derivatives follow b.

namespace wholestep::bloch {

struct AbsorptionTable {
  /// [atoms, nodes, radii]: all of the integrand but its bracket and beta, with the weights of the quadrature.
  Tensor weights;
  /// [radii]: q².
  Tensor radii_squared;
  /// [nodes]: g², and the weights of barycentric interpolation.
  Tensor nodes_squared;
  Tensor node_weights;
};

/// For g up to a limit, in 1/Å.
[[nodiscard]] AbsorptionTable tabulate_absorption(std::span<const int> atomic_numbers, double limit);

/// [atoms, n]: beta f' in Å, for b of shape [atoms] and g² of shape [n].
[[nodiscard]] Tensor absorptive_factors(const AbsorptionTable& table, AbsorptionModel model, const Tensor& b,
                                        const Tensor& g_squared);

/// beta f'(0, b), without a table or a program.
[[nodiscard]] double forward_absorptive_factor(int atomic_number, AbsorptionModel model, double b);

}  // namespace wholestep::bloch
