#pragma once

#include <wholestep/linalg.h>

namespace wholestep::detail {

/// exp(t A / steps) = coefficients[0] + the sum over k > 0 of coefficients[k] F_k, where
///
///   F_0 = 2,   F_1 = (A - centre) scale,   F_{k+1} = F_1 F_k - flattening F_{k-1}
///
/// are the Faber polynomials of an ellipse around the numerical range of A. On a segment they are Chebyshev's, and on a
/// disc Taylor's. None has a norm above 2 (Beckermann, C. R. Acad. Sci. Paris 340, 855, 2005), so the error is at most
/// twice the sum of the coefficients that are left out, however far from normal A is.
struct FaberSeries {
  Tensor centre;
  Tensor scale;
  Tensor flattening;
  /// A row for each time. They are NaN if the work would be beyond the options' limits.
  Tensor coefficients;
  /// The last k that is needed.
  Tensor degree;
  Tensor steps;
};

/// For a vector of times, and an operator whose results have the type `dtype`. Only the coefficients have derivatives,
/// and only by the times.
[[nodiscard]] FaberSeries faber_series(const NumericalRange& range, const Tensor& times, DType dtype,
                                       const ExponentialOptions& options);

}  // namespace wholestep::detail
