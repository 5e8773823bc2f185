#include "frontends/bloch/refinement/normal_equations.h"

#include <Eigen/Eigenvalues>
#include <algorithm>

namespace wholestep::bloch {
namespace {

/// Derivatives that were propagated in float32 leave eigenvalues of about 1e-11 where there should be none.
constexpr double least_eigenvalue = 1e-9;

std::vector<double> entries_of(const Eigen::MatrixXd& matrix) { return {matrix.data(), matrix.data() + matrix.size()}; }

}  // namespace

NormalEquations::NormalEquations(std::span<const double> jacobian, std::span<const double> residuals) {
  const Eigen::Index rows = std::ssize(residuals);
  const Eigen::Map<const Eigen::MatrixXd> unscaled(jacobian.data(), rows, std::ssize(jacobian) / rows);
  for (const auto& column : unscaled.colwise()) scales_.push_back(column.norm() > 0 ? 1 / column.norm() : 1);
  const Eigen::Map<const Eigen::VectorXd> scales(scales_.data(), unscaled.cols());
  const Eigen::MatrixXd normal = unscaled.transpose() * unscaled;
  const Eigen::VectorXd gradient = unscaled.transpose() * Eigen::Map<const Eigen::VectorXd>(residuals.data(), rows);
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(scales.asDiagonal() * normal * scales.asDiagonal());
  eigenvalues_ = entries_of(solver.eigenvalues());
  modes_ = entries_of(solver.eigenvectors());
  slopes_ = entries_of(solver.eigenvectors().transpose() * scales.cwiseProduct(gradient));
}

std::vector<std::size_t> NormalEquations::undetermined() const {
  if (eigenvalues_.front() > least_eigenvalue) return {};
  const double largest = std::abs(std::ranges::max(mode(0), {}, [](double part) { return std::abs(part); }));
  std::vector<std::size_t> unknowns;
  for (std::size_t i = 0; i < scales_.size(); ++i) {
    if (std::abs(mode(0)[i]) >= largest / 2) unknowns.push_back(i);
  }
  return unknowns;
}

std::vector<double> NormalEquations::shift(double damping) const {
  std::vector<double> result(scales_.size());
  for (std::size_t k = 0; k < eigenvalues_.size(); ++k) {
    const double amount = -slopes_[k] / (eigenvalues_[k] + damping);
    for (std::size_t i = 0; i < result.size(); ++i) result[i] += amount * mode(k)[i] * scales_[i];
  }
  return result;
}

double NormalEquations::variance(std::span<const double> coefficients) const {
  std::vector<double> along_modes(eigenvalues_.size());
  for (std::size_t i = 0; i < coefficients.size(); ++i) {
    if (coefficients[i] == 0) continue;
    for (std::size_t k = 0; k < along_modes.size(); ++k) along_modes[k] += coefficients[i] * scales_[i] * mode(k)[i];
  }
  double total = 0;
  for (std::size_t k = 0; k < along_modes.size(); ++k) total += along_modes[k] * along_modes[k] / eigenvalues_[k];
  return total;
}

}  // namespace wholestep::bloch
