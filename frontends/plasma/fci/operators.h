#pragma once

#include <array>

#include "frontends/plasma/fci/geometry.h"
#include "frontends/plasma/fci/scheme.h"

// First derivatives at the centres, by centred differences that are one-sided next to the walls.
//
// An operator is a tree of coefficients, with the metric and the spacings folded in. Make it once, and pass it to the
// code that applies it.

namespace wholestep::plasma::fci {

/// v^a df/dx^a.
struct DirectionalDerivative {
  /// v^a / (2 h_a).
  Vector weights;

  [[nodiscard]] Tensor operator()(const Tensor& f) const;
  /// The same operator followed by a product.
  [[nodiscard]] DirectionalDerivative times(const Tensor& factor) const;
  /// A bound on the result at each centre, for waves of unit amplitude.
  [[nodiscard]] Tensor largest_wavenumber() const;
};

/// [f, h] = b . grad(f) x grad(h), as if the coordinates were right-handed.
struct Bracket {
  /// b_a / (4 J h_b h_c).
  Vector weights;

  /// The operator that takes h to [f, h].
  [[nodiscard]] DirectionalDerivative with(const Tensor& f) const;
  [[nodiscard]] Tensor operator()(const Tensor& f, const Tensor& h) const { return with(f)(h); }
  [[nodiscard]] Bracket times(const Tensor& factor) const;
};

[[nodiscard]] Bracket bracket(const Geometry& geometry);
/// The derivative along K = (B / 2) curl(b / B).
[[nodiscard]] DirectionalDerivative curvature(const Geometry& geometry, Scheme scheme = Scheme::corrected);
/// The three contravariant components of grad(f) - b b . grad(f).
[[nodiscard]] std::array<DirectionalDerivative, 3> perpendicular_gradient(const Geometry& geometry);

}  // namespace wholestep::plasma::fci
