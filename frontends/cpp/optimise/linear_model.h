#pragma once

#include <functional>
#include <memory>

#include "frontends/cpp/optimise/vector.h"

namespace wholestep::optimise {

/// The residuals near a point, as r + J step. A model may rotate r and the rows of J, which changes no length.
class LinearModel {
 public:
  virtual ~LinearModel() = default;

  [[nodiscard]] virtual const Vector& residuals() const = 0;
  /// adjoint(J) r.
  [[nodiscard]] virtual Vector gradient() const = 0;
  /// How strongly each unknown moves the residuals: the length of its column of J, or an estimate.
  [[nodiscard]] virtual Vector sensitivities() const = 0;
  /// J step.
  [[nodiscard]] virtual Vector times(const Vector& step) const = 0;
  /// The step that minimises |offset + J step|^2 + damping |step / units|^2. It is zero where the unit is zero.
  [[nodiscard]] virtual Vector solve(const Vector& offset, const Vector& units, double damping) const = 0;
};

/// Solves by QR factorisation. `jacobian` is stored by rows.
[[nodiscard]] std::unique_ptr<LinearModel> dense_model(const Vector& jacobian, const Vector& residuals);

using LinearMap = std::function<Vector(const Vector&)>;

/// Solves roughly, by conjugate gradients, with only the products by J and by its adjoint.
[[nodiscard]] std::unique_ptr<LinearModel> product_model(LinearMap forward, LinearMap reverse, Vector residuals,
                                                         int max_iterations);

}  // namespace wholestep::optimise
