#pragma once

#include <deque>
#include <optional>

#include "frontends/cpp/optimise/units.h"

namespace wholestep::optimise {

/// The limited-memory BFGS estimate of the inverse Hessian.
///
/// Bounds need the inverse of the Hessian's block for the free unknowns, which is not a block of its inverse. So the
/// estimate is built anew for each use, from the free entries of the past steps. `free` holds 1 for those, else 0.
class Curvature {
 public:
  Curvature(int memory, const Layout& layout) : memory_(memory), units_(layout) {}

  /// `epsilon` is the relative rounding error of the loss.
  void remember(const Point& from, const Point& to, double epsilon);
  void forget() { secants_.clear(); }
  [[nodiscard]] bool empty() const { return secants_.empty(); }

  /// The diagonal that the estimate starts from, up to a factor.
  [[nodiscard]] const Vector& metric() const { return units_.metric(); }
  /// The best multiple of that, if any past step has found the loss convex.
  [[nodiscard]] std::optional<double> scale(const Vector& free) const;
  /// The estimate times the free entries of `gradient`. It starts from `scale` times the metric.
  [[nodiscard]] Vector apply(const Vector& gradient, const Vector& free, double scale) const;

 private:
  struct Secant {
    Vector step;
    Vector gradient_change;

    /// Their product over the free unknowns, if it is safely positive. Otherwise they would spoil the estimate.
    [[nodiscard]] std::optional<double> curvature(const Vector& free) const;
  };

  std::size_t memory_;
  Units units_;
  /// The newest is first.
  std::deque<Secant> secants_;
};

}  // namespace wholestep::optimise
