#pragma once

#include "frontends/cpp/optimise/domain.h"

namespace wholestep::optimise {

/// Learns how the units of the unknowns compare, from the diagonal of the Hessian.
///
/// A long tensor, or one of several axes, is taken for a field with one unit. Its less sensitive cells would otherwise
/// be moved furthest, which is the worst that can be done to an ill-posed fit.
class Units {
 public:
  explicit Units(const Layout& layout);

  void learn(const Point& from, const Point& to, double epsilon);

  /// The square of each unknown's unit, up to a common factor. All are 1 until they prove to differ widely.
  [[nodiscard]] const Vector& metric() const { return metric_; }

 private:
  /// Entries that share a unit. The estimates are means over them.
  struct Group {
    std::size_t first = 0;
    std::size_t count = 0;
    double from_secants = 0;
    double from_gradients = 0;
    double largest_square = 0;

    [[nodiscard]] double stiffness() const { return from_secants + from_gradients; }
  };

  void update_metric(double epsilon);

  std::vector<Group> groups_;
  Vector metric_;
  double gain_ = 0;
  bool differ_ = false;
};

}  // namespace wholestep::optimise
