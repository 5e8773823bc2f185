#pragma once

#include <deque>
#include <optional>

#include "frontends/cpp/optimise/domain.h"

namespace wholestep::optimise {

/// The limited-memory BFGS estimate of the inverse Hessian.
///
/// Bounds need the inverse of the Hessian's block for the free unknowns, which is not a block of its inverse. So the
/// estimate is built anew for each use, from the free entries of the past steps. `free` holds 1 for those, else 0.
class Curvature {
 public:
  explicit Curvature(int memory) : memory_(memory) {}

  void remember(const Point& from, const Point& to);
  void forget() { secants_.clear(); }
  [[nodiscard]] bool empty() const { return secants_.empty(); }

  /// The best multiple of the identity, if any past step has found the loss convex.
  [[nodiscard]] std::optional<double> scale(const Vector& free) const;
  /// The estimate times the free entries of `gradient`. It starts from `scale` times the identity.
  [[nodiscard]] Vector apply(const Vector& gradient, const Vector& free, double scale) const;

 private:
  struct Secant {
    Vector step;
    Vector gradient_change;

    /// Their product over the free unknowns, if it is safely positive. Otherwise they would spoil the estimate.
    [[nodiscard]] std::optional<double> curvature(const Vector& free) const;
  };

  std::size_t memory_;
  /// The newest is first.
  std::deque<Secant> secants_;
};

}  // namespace wholestep::optimise
