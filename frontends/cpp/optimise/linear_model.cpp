// Eigen is slow to compile, so only this file sees it.

#include "frontends/cpp/optimise/linear_model.h"

#include <Eigen/QR>
#include <utility>

namespace wholestep::optimise {
namespace {

using Matrix = Eigen::MatrixXd;
using ByRows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<const Eigen::VectorXd> as_column(const Vector& vector) { return {vector.data(), std::ssize(vector)}; }

Vector as_vector(const Eigen::VectorXd& column) { return {column.begin(), column.end()}; }

/// The first rows of R in the QR factorisation. For [A b] they hold the triangle of A, and b rotated to match.
Matrix triangle(Matrix matrix, Eigen::Index rows) {
  const Eigen::HouseholderQR<Eigen::Ref<Matrix>> in_place(matrix);
  return matrix.topRows(rows).triangularView<Eigen::Upper>();
}

/// Works on J itself, as J^T J would square its condition number. J is reduced to a triangle once, after which no
/// cost depends on the number of residuals.
class DenseModel final : public LinearModel {
 public:
  DenseModel(const Vector& jacobian, const Vector& residuals) {
    const Eigen::Index rows = std::ssize(residuals);
    const Eigen::Index columns = std::ssize(jacobian) / rows;
    Matrix both(rows, columns + 1);
    both << Eigen::Map<const ByRows>(jacobian.data(), rows, columns), as_column(residuals);
    const Matrix reduced = triangle(std::move(both), std::min(rows, columns));
    jacobian_ = reduced.leftCols(columns);
    residuals_ = as_vector(reduced.col(columns));
  }

  [[nodiscard]] const Vector& residuals() const override { return residuals_; }
  [[nodiscard]] Vector gradient() const override { return as_vector(jacobian_.transpose() * as_column(residuals_)); }
  [[nodiscard]] Vector sensitivities() const override { return as_vector(jacobian_.colwise().norm()); }
  [[nodiscard]] Vector times(const Vector& step) const override { return as_vector(jacobian_ * as_column(step)); }

  // The rows of the damping give the system full rank whatever that of J, so there is no need to pivot.
  [[nodiscard]] Vector solve(const Vector& offset, const Vector& units, double damping) const override {
    const Eigen::Index rows = jacobian_.rows();
    const Eigen::Index columns = jacobian_.cols();
    Matrix system = Matrix::Zero(rows + columns, columns + 1);
    system.topRows(rows) << jacobian_ * as_column(units).asDiagonal(), -as_column(offset);
    system.bottomRows(columns).diagonal().setConstant(std::sqrt(damping));
    const Matrix reduced = triangle(std::move(system), columns);
    return product(as_vector(reduced.leftCols(columns).triangularView<Eigen::Upper>().solve(reduced.col(columns))),
                   units);
  }

 private:
  Matrix jacobian_;
  Vector residuals_;
};

/// By how much a solve reduces the gradient. The model is only linear, so an exact step would be little better.
constexpr double solve_tolerance = 1e-2;

class ProductModel final : public LinearModel {
 public:
  ProductModel(LinearMap forward, LinearMap reverse, Vector residuals, int max_iterations)
      : forward_(std::move(forward)),
        reverse_(std::move(reverse)),
        residuals_(std::move(residuals)),
        gradient_(reverse_(residuals_)),
        max_iterations_(max_iterations) {}

  [[nodiscard]] const Vector& residuals() const override { return residuals_; }
  [[nodiscard]] Vector gradient() const override { return gradient_; }
  [[nodiscard]] Vector times(const Vector& step) const override { return forward_(step); }

  // Each column would cost a product, so all unknowns share the sensitivity along the gradient.
  [[nodiscard]] Vector sensitivities() const override {
    return Vector(gradient_.size(), norm(forward_(scaled(1 / norm(gradient_), gradient_))));
  }

  // CGLS, of Hestenes and Stiefel, for the step in the given units. Every iterate lowers the model's loss, so it may
  // stop at any time.
  [[nodiscard]] Vector solve(const Vector& offset, const Vector& units, double damping) const override {
    Vector step(units.size());
    Vector misfit = offset;
    Vector gradient = product(offset == residuals_ ? gradient_ : reverse_(offset), units);
    Vector direction = scaled(-1, gradient);
    double square = dot(gradient, gradient);
    const double target = solve_tolerance * solve_tolerance * square;
    for (int iteration = 0; iteration < max_iterations_ && square > target; ++iteration) {
      const Vector image = forward_(product(direction, units));
      const double length = square / (dot(image, image) + damping * dot(direction, direction));
      step = add_scaled(std::move(step), length, direction);
      misfit = add_scaled(std::move(misfit), length, image);
      gradient = add_scaled(product(reverse_(misfit), units), damping, step);
      const double previous = std::exchange(square, dot(gradient, gradient));
      direction = difference(scaled(square / previous, std::move(direction)), gradient);
    }
    return product(std::move(step), units);
  }

 private:
  LinearMap forward_;
  LinearMap reverse_;
  Vector residuals_;
  Vector gradient_;
  int max_iterations_;
};

}  // namespace

std::unique_ptr<LinearModel> dense_model(const Vector& jacobian, const Vector& residuals) {
  return std::make_unique<DenseModel>(jacobian, residuals);
}

std::unique_ptr<LinearModel> product_model(LinearMap forward, LinearMap reverse, Vector residuals, int max_iterations) {
  return std::make_unique<ProductModel>(std::move(forward), std::move(reverse), std::move(residuals), max_iterations);
}

}  // namespace wholestep::optimise
