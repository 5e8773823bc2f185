#include <utility>

#include "frontends/cpp/optimise/linear_model.h"

namespace wholestep::optimise {
namespace {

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

std::unique_ptr<LinearModel> product_model(LinearMap forward, LinearMap reverse, Vector residuals, int max_iterations) {
  return std::make_unique<ProductModel>(std::move(forward), std::move(reverse), std::move(residuals), max_iterations);
}

}  // namespace wholestep::optimise
