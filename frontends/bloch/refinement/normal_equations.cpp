#include "frontends/bloch/refinement/normal_equations.h"

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "frontends/bloch/arrays.h"

namespace wholestep::bloch {
namespace {

/// Derivatives that were propagated in float32 leave eigenvalues of about 1e-11 where there should be none.
constexpr double least_eigenvalue = 1e-9;

std::vector<double> entries_of(const Eigen::MatrixXd& matrix) { return {matrix.data(), matrix.data() + matrix.size()}; }

}  // namespace

NormalEquations::NormalEquations(std::span<const double> jacobian, std::span<const double> residuals) {
  const std::size_t rows = residuals.size();
  for (std::size_t first = 0; first < jacobian.size(); first += rows) {
    const std::span<const double> column = jacobian.subspan(first, rows);
    gradient_.push_back(inner_product(column, residuals));
    scales_.push_back(norm(column) > 0 ? 1 / norm(column) : 1);
  }
  const Eigen::Map<const Eigen::MatrixXd> unscaled(jacobian.data(), std::ssize(residuals), std::ssize(scales_));
  const Eigen::Map<const Eigen::VectorXd> scales(scales_.data(), std::ssize(scales_));
  const Eigen::MatrixXd normal = unscaled.transpose() * unscaled;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(scales.asDiagonal() * normal * scales.asDiagonal());
  eigenvalues_ = entries_of(solver.eigenvalues());
  modes_ = entries_of(solver.eigenvectors());
}

std::vector<std::size_t> NormalEquations::undetermined() const {
  if (eigenvalues_.front() > least_eigenvalue) return {};
  double largest = 0;
  for (std::size_t i = 0; i < scales_.size(); ++i) largest = std::max(largest, std::abs(mode(0, i)));
  std::vector<std::size_t> unknowns;
  for (std::size_t i = 0; i < scales_.size(); ++i) {
    if (std::abs(mode(0, i)) >= largest / 2) unknowns.push_back(i);
  }
  return unknowns;
}

std::vector<double> NormalEquations::shift(std::span<const double> z, double damping) const {
  std::vector<double> result(z.size());
  for (std::size_t k = 0; k < z.size(); ++k) {
    const double amount = z[k] / std::sqrt(eigenvalues_[k] + damping);
    for (std::size_t i = 0; i < result.size(); ++i) result[i] += amount * mode(k, i) * scales_[i];
  }
  return result;
}

std::vector<double> NormalEquations::whitened(std::span<const double> gradient, double damping) const {
  std::vector<double> result(gradient.size());
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    // For an uncertainty nearly all are zero.
    if (gradient[i] == 0) continue;
    for (std::size_t k = 0; k < result.size(); ++k) result[k] += gradient[i] * scales_[i] * mode(k, i);
  }
  for (std::size_t k = 0; k < result.size(); ++k) result[k] /= std::sqrt(eigenvalues_[k] + damping);
  return result;
}

double NormalEquations::uncertainty(std::span<const double> coefficients) const {
  return norm(whitened(coefficients, 0));
}

std::vector<double> NormalEquations::covariance() const {
  const auto size = std::ssize(scales_);
  const Eigen::Map<const Eigen::VectorXd> scales(scales_.data(), size);
  const Eigen::Map<const Eigen::VectorXd> eigenvalues(eigenvalues_.data(), size);
  const Eigen::MatrixXd modes = scales.asDiagonal() * Eigen::Map<const Eigen::MatrixXd>(modes_.data(), size, size);
  return entries_of(modes * eigenvalues.cwiseInverse().asDiagonal() * modes.transpose());
}

}  // namespace wholestep::bloch
