#pragma once

#include "frontends/plasma/diffusion.h"

namespace wholestep::plasma {

/// exp(dt G) for a Diffusion, to rounding, and at a cost that is bounded however stiff G is.
///
/// It is a polynomial in (1 - c dt G)^-1, so each of its terms is one tridiagonal solve. Where enough lines share one
/// G, that is applied once to the identity, and a step is then a matrix product.
class DiffusionPropagator {
 public:
  /// What takes time to make. It may be computed by a compiled program of its own.
  using Folded = std::vector<Tensor>;

  /// For fields of this shape and type.
  [[nodiscard]] static Folded fold(const Diffusion& diffusion, const Tensor& dt, const Shape& shape, DType dtype);

  DiffusionPropagator(Diffusion diffusion, Folded folded)
      : diffusion_(std::move(diffusion)), folded_(std::move(folded)) {}

  [[nodiscard]] Tensor operator()(const Tensor& f) const;

 private:
  Diffusion diffusion_;
  /// The one matrix exp(dt G) - 1, or the series and the factors of its solve.
  Folded folded_;
};

}  // namespace wholestep::plasma
