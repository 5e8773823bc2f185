#include "frontends/bloch/refinement/normal_equations.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>

namespace wholestep::bloch {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// Derivatives in float32 leave eigenvalues of about 1e-11 where there should be none.
constexpr double least_eigenvalue = 1e-9;

std::vector<double> entries_of(const MatrixXd& matrix) { return {matrix.data(), matrix.data() + matrix.size()}; }

VectorXd to_eigen(std::span<const double> values) {
  return Eigen::Map<const VectorXd>(values.data(), std::ssize(values));
}

}  // namespace

struct NormalEquations::Factors {
  /// With the columns S that are shared and T of its own: the inverse of Cholesky's factor of T'T, and that times T'S.
  struct Own {
    MatrixXd whitener;
    MatrixXd overlap;
  };

  std::vector<Own> blocks;
  /// Of what the elimination leaves, after scaling the columns of J to unit length. They are in ascending order.
  VectorXd eigenvalues;
  MatrixXd eigenvectors;
  /// Those, in the units of the unknowns.
  MatrixXd modes;
  std::vector<double> covariance;
};

NormalEquations::NormalEquations(std::span<const Array> blocks, std::size_t shared) {
  const auto count = static_cast<Eigen::Index>(shared);
  Factors factors;
  MatrixXd normal = MatrixXd::Zero(count, count);
  VectorXd squares = VectorXd::Zero(count);
  for (const Array& block : blocks) {
    const MatrixXd columns =
        Eigen::Map<const MatrixXd>(block.values<double>().data(), block.shape()[1], block.shape()[0]);
    const MatrixXd all = columns * columns.transpose();
    const Eigen::Index own = all.rows() - count;
    const MatrixXd whitener =
        MatrixXd(all.bottomRightCorner(own, own)).llt().matrixL().solve(MatrixXd::Identity(own, own));
    const MatrixXd overlap = whitener * MatrixXd(all.bottomLeftCorner(own, count));
    normal += all.topLeftCorner(count, count) - overlap.transpose() * overlap;
    squares += all.diagonal().head(count);
    if (own > 0) factors.blocks.push_back({whitener, overlap});
  }
  const VectorXd scales = (squares.array() > 0).select(squares.array().rsqrt(), 1);
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(scales.asDiagonal() * normal * scales.asDiagonal());
  factors.eigenvalues = solver.eigenvalues();
  factors.eigenvectors = solver.eigenvectors();
  factors.modes = scales.asDiagonal() * factors.eigenvectors;
  factors.covariance =
      entries_of(MatrixXd(factors.modes * factors.eigenvalues.cwiseInverse().asDiagonal()) * factors.modes.transpose());
  factors_ = std::make_shared<const Factors>(std::move(factors));
}

std::vector<std::size_t> NormalEquations::undetermined() const {
  if (factors_->eigenvalues[0] > least_eigenvalue) return {};
  const VectorXd parts = factors_->eigenvectors.col(0).cwiseAbs();
  std::vector<std::size_t> unknowns;
  for (Eigen::Index i = 0; i < parts.size(); ++i) {
    if (parts[i] >= parts.maxCoeff() / 2) unknowns.push_back(i);
  }
  return unknowns;
}

std::vector<double> NormalEquations::shift(std::span<const double> z, double damping) const {
  Eigen::Index next = factors_->eigenvalues.size();
  const VectorXd shared =
      factors_->modes *
      to_eigen(z.first(next)).cwiseQuotient((factors_->eigenvalues.array() + damping).sqrt().matrix());
  std::vector<double> result = entries_of(shared);
  for (const auto& [whitener, overlap] : factors_->blocks) {
    const VectorXd own = to_eigen(z.subspan(next, overlap.rows())) / std::sqrt(1 + damping) - overlap * shared;
    std::ranges::copy(entries_of(whitener.transpose() * own), std::back_inserter(result));
    next += overlap.rows();
  }
  return result;
}

std::vector<double> NormalEquations::whitened(std::span<const double> gradient, double damping) const {
  const Eigen::Index count = factors_->eigenvalues.size();
  VectorXd shared = to_eigen(gradient.first(count));
  VectorXd result(gradient.size());
  Eigen::Index next = count;
  for (const auto& [whitener, overlap] : factors_->blocks) {
    const VectorXd own = whitener * to_eigen(gradient.subspan(next, overlap.rows()));
    shared -= overlap.transpose() * own;
    result.segment(next, own.size()) = own / std::sqrt(1 + damping);
    next += own.size();
  }
  result.head(count) =
      (factors_->modes.transpose() * shared).array() / (factors_->eigenvalues.array() + damping).sqrt();
  return entries_of(result);
}

const std::vector<double>& NormalEquations::covariance() const { return factors_->covariance; }

double NormalEquations::uncertainty(std::span<const double> coefficients) const {
  double variance = 0;
  for (std::size_t i = 0; i < coefficients.size(); ++i) {
    for (std::size_t j = 0; coefficients[i] != 0 && j < coefficients.size(); ++j)
      variance += coefficients[i] * coefficients[j] * factors_->covariance[i * coefficients.size() + j];
  }
  return std::sqrt(std::max(variance, 0.0));
}

}  // namespace wholestep::bloch
