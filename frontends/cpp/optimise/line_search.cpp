#include "frontends/cpp/optimise/line_search.h"

#include <limits>
#include <utility>

namespace wholestep::optimise {
namespace {

/// The constants of the Wolfe conditions that are usual for quasi-Newton methods.
constexpr double least_decrease = 1e-4;
constexpr double greatest_slope = 0.9;

constexpr double growth = 4;
constexpr int max_lengths = 40;

struct Trial {
  double length = 0;
  Point point;
  /// Of the loss along the path.
  double slope = 0;
  bool past_bend = false;
};

/// The length at the minimum of the parabola that has the loss at both ends and the slope at `low`. It stays clear of
/// the ends, so that the interval shrinks by a fixed ratio whatever the loss is like.
double interpolate(const Trial& low, const Trial& high) {
  const double width = high.length - low.length;
  const double fall = -low.slope * width;
  const double fraction = high.point.is_finite() ? fall / (2 * (high.point.loss - low.point.loss + fall)) : 0.25;
  return low.length + width * (fraction > 0.1 ? std::min(fraction, 0.5) : 0.1);
}

/// `low_` is the lowest trial that decreases the loss enough. The path falls from there towards `high_`, once there is
/// one, and an acceptable point lies between them.
class Bracket {
 public:
  Bracket(Loss& loss, const Domain& domain, const Point& origin, const Vector& direction)
      : loss_(loss),
        domain_(domain),
        origin_(origin),
        direction_(direction),
        first_slope_(dot(origin.gradient, direction)),
        low_{0, origin, first_slope_} {}

  LineSearch search() {
    double length = 1;
    for (int count = 0; count < max_lengths && !is_acceptable(low_) && !is_exhausted(); ++count) {
      Vector x = domain_.project(add_scaled(origin_.x, length, direction_));
      if (x != low_.point.x) {
        narrow(evaluate(length, std::move(x)));
      } else if (high_) {
        break;
      }
      length = high_ ? interpolate(low_, *high_) : growth * length;
    }
    return {.point = low_.length > 0 ? std::optional(low_.point) : std::nullopt,
            .promise = {reach_ * norm(direction_), -reach_ * first_slope_ / 2},
            .obstructed = is_obstructed() && !is_acceptable(low_)};
  }

 private:
  Trial evaluate(double length, Vector x) {
    Trial trial{length, loss_.evaluate(std::move(x))};
    for (std::size_t i = 0; i < direction_.size(); ++i) {
      if (direction_[i] != 0 && domain_.blocks(i, trial.point.x[i], direction_[i])) {
        trial.past_bend = true;
      } else {
        trial.slope += trial.point.gradient[i] * direction_[i];
      }
    }
    if (has_flattened(trial)) reach_ = length * first_slope_ / (first_slope_ - trial.slope);
    return trial;
  }

  void narrow(Trial trial) {
    if (!decreases_enough(trial.point)) {
      high_ = std::move(trial);
      return;
    }
    const bool overshot = trial.slope * (trial.length - low_.length) > 0;
    Trial previous = std::exchange(low_, std::move(trial));
    if (overshot) high_ = std::move(previous);
  }

  [[nodiscard]] bool decreases_enough(const Point& point) const {
    if (!point.is_finite() || point.loss >= low_.point.loss) return false;
    return point.loss <= origin_.loss + least_decrease * dot(origin_.gradient, difference(point.x, origin_.x));
  }

  [[nodiscard]] bool has_flattened(const Trial& trial) const {
    return trial.point.is_finite() && trial.slope >= greatest_slope * first_slope_;
  }

  [[nodiscard]] bool is_acceptable(const Trial& trial) const {
    return has_flattened(trial) && (trial.past_bend || trial.slope <= -greatest_slope * first_slope_);
  }

  [[nodiscard]] bool is_obstructed() const { return high_ && !high_->point.is_finite(); }

  /// Creeping up to where a simulation blows up is not worth the evaluations, and nor is a gain below rounding.
  [[nodiscard]] bool is_exhausted() const {
    if (!high_) return false;
    if (is_obstructed() && low_.length > 0) return true;
    const double gain = std::abs(first_slope_ * (high_->length - low_.length));
    return gain <= std::numeric_limits<double>::epsilon() * std::abs(origin_.loss);
  }

  Loss& loss_;
  const Domain& domain_;
  const Point& origin_;
  const Vector& direction_;
  double first_slope_;
  Trial low_;
  std::optional<Trial> high_;
  /// The length at which the slopes put the minimum. They stay informative after rounding has flattened the loss.
  double reach_ = 1;
};

}  // namespace

LineSearch search_line(Loss& loss, const Domain& domain, const Point& origin, const Vector& direction) {
  return Bracket(loss, domain, origin, direction).search();
}

}  // namespace wholestep::optimise
