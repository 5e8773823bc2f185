#pragma once

#include <wholestep/optimise.h>

#include "frontends/cpp/optimise/layout.h"

namespace wholestep::optimise {

struct Point {
  Vector x;
  double loss = 0;
  Vector gradient;

  [[nodiscard]] bool is_finite() const { return std::isfinite(loss) && all_finite(gradient) && all_finite(x); }
};

/// The values that the unknowns may take: those within the bounds that their types can hold.
class Domain {
 public:
  Domain(const detail::Search& search, const Caller& caller);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const Vector& start() const { return start_; }

  [[nodiscard]] bool allows(std::size_t i, double value) const { return lower_[i] <= value && value <= upper_[i]; }
  /// Whether `value` is at a bound that stops unknown i from moving with the sign of `direction`.
  [[nodiscard]] bool blocks(std::size_t i, double value, double direction) const {
    return direction < 0 ? value <= lower_[i] : value >= upper_[i];
  }
  /// 0 for each unknown that the gradient holds against a bound, and 1 for the others.
  [[nodiscard]] Vector free_unknowns(const Point& point) const;

  /// The nearest point within the bounds.
  [[nodiscard]] Vector clamp(Vector x) const;
  /// The same, rounded as the user's functions will see it. Differences of such points are the true steps.
  [[nodiscard]] Vector project(Vector x) const;

 private:
  Layout layout_;
  Vector lower_;
  Vector upper_;
  Vector start_;
};

}  // namespace wholestep::optimise
