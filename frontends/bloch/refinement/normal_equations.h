#pragma once

#include <wholestep/array.h>

#include <memory>
#include <span>
#include <vector>

namespace wholestep::bloch {

/// The normal matrix J'J of a linear problem, decomposed once for any damping d.
///
/// J comes in blocks of rows. Each has columns for the unknowns that all share, and then for a few of its own, which
/// are eliminated first. So the cost grows only as the number of blocks. Vectors hold the shared ones, and then each
/// block's.
///
/// A shift is written as W z, with W W' about (J'J + d diag(J'J))⁻¹. In these whitened coordinates z, the step of
/// Levenberg and Marquardt is minus the gradient, and without damping a length of 1 is one standard uncertainty.
class NormalEquations {
 public:
  /// Each block is float64 [rows, columns].
  NormalEquations(std::span<const Array> blocks, std::size_t shared);

  /// The shared unknowns that take most part in a combination that changes nothing. If there are any, the rest is
  /// meaningless.
  [[nodiscard]] std::vector<std::size_t> undetermined() const;

  /// W z.
  [[nodiscard]] std::vector<double> shift(std::span<const double> z, double damping) const;
  /// W' times a gradient by the unknowns.
  [[nodiscard]] std::vector<double> whitened(std::span<const double> gradient, double damping) const;
  /// Of the shared unknowns by rows, if the uncertainty of each residual is 1. It allows for all the others.
  [[nodiscard]] const std::vector<double>& covariance() const;
  /// Likewise, of a linear function of them.
  [[nodiscard]] double uncertainty(std::span<const double> coefficients) const;

 private:
  struct Factors;
  std::shared_ptr<const Factors> factors_;
};

}  // namespace wholestep::bloch
