#pragma once

#include <span>
#include <vector>

#include "frontends/plasma/fci/grid.h"

namespace wholestep::plasma::fci {

/// The cubic spline through values on an even grid of up to three axes. It has two continuous derivatives. An axis that
/// is not periodic has the not-a-knot condition, and its last cubics go on beyond its ends.
class Spline {
 public:
  /// With one node, nothing varies along it. Otherwise it needs four.
  struct Axis {
    std::int64_t nodes = 1;
    double first = 0;
    double spacing = 1;
    bool periodic = false;

    [[nodiscard]] static Axis between(double first, double last, std::int64_t nodes);
    [[nodiscard]] static Axis around(double period, std::int64_t nodes);
    [[nodiscard]] double node(std::int64_t index) const { return first + index * spacing; }
  };
  using Axes = std::array<Axis, 3>;
  using Point = std::array<double, 3>;
  /// How often to differentiate along each axis, up to twice.
  using Orders = std::array<int, 3>;

  Spline() = default;
  /// The last axis varies fastest.
  Spline(const Axes& axes, std::vector<double> values);

  [[nodiscard]] const Axes& axes() const { return axes_; }
  [[nodiscard]] double at(const Point& point, const Orders& orders = {}) const;
  /// The same as a differentiable function of tensors.
  [[nodiscard]] Tensor operator()(const Vector& point, const Orders& orders = {}) const;

  void append_to(std::vector<double>& numbers) const;
  /// Reads what that wrote, and moves past it.
  [[nodiscard]] static Spline take_from(std::span<const double>& numbers);

 private:
  void keep(const std::vector<double>& coefficients);
  [[nodiscard]] Tensor on_lattice(const Vector& point, const Orders& orders) const;
  [[nodiscard]] Tensor at_scattered(const Vector& point, const Orders& orders) const;

  Axes axes_;
  /// Of the B-splines, padded so that the four which cover any cell are consecutive.
  Tensor coefficients_;
  std::span<const double> elements_;
};

}  // namespace wholestep::plasma::fci
