#pragma once

#include <span>
#include <vector>

namespace wholestep::bloch {

/// The linear problem of least |r + J shift|, decomposed once for any damping. The columns of J are scaled to unit
/// length first, so the units of the unknowns do not matter.
class NormalEquations {
 public:
  /// The Jacobian is given column by column.
  NormalEquations(std::span<const double> jacobian, std::span<const double> residuals);

  /// The unknowns that take most part in a combination that changes nothing. If there are any, the rest is meaningless.
  [[nodiscard]] std::vector<std::size_t> undetermined() const;

  /// The damping is a fraction of the diagonal of J'J.
  [[nodiscard]] std::vector<double> shift(double damping) const;
  /// Of a linear function of the unknowns, if each residual has a variance of 1.
  [[nodiscard]] double variance(std::span<const double> coefficients) const;

 private:
  [[nodiscard]] std::span<const double> mode(std::size_t k) const {
    return std::span(modes_).subspan(k * scales_.size(), scales_.size());
  }

  std::vector<double> scales_;
  /// Of the scaled J'J, in ascending order, with the eigenvectors end to end and the component of J'r along each.
  std::vector<double> eigenvalues_;
  std::vector<double> modes_;
  std::vector<double> slopes_;
};

}  // namespace wholestep::bloch
