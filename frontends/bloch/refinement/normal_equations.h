#pragma once

#include <span>
#include <vector>

namespace wholestep::bloch {

/// The linear problem of least |r + J shift|, decomposed once for any damping d.
///
/// A shift is written as W z, with W W' = (J'J + d diag(J'J))⁻¹. In these whitened coordinates z, the step of Levenberg
/// and Marquardt is minus the gradient, and without damping a length of 1 is one standard uncertainty.
class NormalEquations {
 public:
  /// The Jacobian is given column by column.
  NormalEquations(std::span<const double> jacobian, std::span<const double> residuals);

  /// The unknowns that take most part in a combination that changes nothing. If there are any, the rest is meaningless.
  [[nodiscard]] std::vector<std::size_t> undetermined() const;

  /// J'r.
  [[nodiscard]] const std::vector<double>& gradient() const { return gradient_; }
  /// W z.
  [[nodiscard]] std::vector<double> shift(std::span<const double> z, double damping) const;
  /// W' times a gradient by the unknowns.
  [[nodiscard]] std::vector<double> whitened(std::span<const double> gradient, double damping) const;
  /// Of a linear function of the unknowns, if that of each residual is 1.
  [[nodiscard]] double uncertainty(std::span<const double> coefficients) const;
  /// Likewise, of all the unknowns, by rows.
  [[nodiscard]] std::vector<double> covariance() const;

 private:
  [[nodiscard]] double mode(std::size_t k, std::size_t unknown) const { return modes_[k * scales_.size() + unknown]; }

  std::vector<double> gradient_;
  /// These bring the columns of J to unit length, so that the units of the unknowns do not matter.
  std::vector<double> scales_;
  /// Of the scaled J'J, in ascending order, and its eigenvectors end to end.
  std::vector<double> eigenvalues_;
  std::vector<double> modes_;
};

}  // namespace wholestep::bloch
