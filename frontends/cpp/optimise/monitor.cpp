#include "frontends/cpp/optimise/monitor.h"

#include <utility>

namespace wholestep {

std::string_view to_string(StopReason reason) {
  switch (reason) {
    case StopReason::small_gradient: return "small gradient";
    case StopReason::stalled_loss: return "stalled loss";
    case StopReason::stalled_step: return "stalled step";
    case StopReason::iteration_limit: return "iteration limit";
    case StopReason::line_search_failed: return "line search failed";
    case StopReason::not_finite: return "not finite";
    case StopReason::cancelled: break;
  }
  return "cancelled";
}

bool converged(StopReason reason) {
  return reason == StopReason::small_gradient || reason == StopReason::stalled_loss ||
         reason == StopReason::stalled_step;
}

namespace optimise {
namespace {

/// One poor iteration is common while a method learns the curvature, or while momentum turns round.
constexpr int patience = 3;

void keep_largest(Vector& largest, const Vector& values) {
  for (std::size_t i = 0; i < values.size(); ++i) largest[i] = std::max(largest[i], std::abs(values[i]));
}

}  // namespace

Monitor::Monitor(const Stopping& stopping, const Domain& domain, const Caller& caller)
    : stopping_(stopping),
      domain_(domain),
      largest_value_(domain.layout().size()),
      largest_gradient_(domain.layout().size()) {
  caller.require(stopping.max_iterations >= 0, "max_iterations", "at least 0", stopping.max_iterations);
  caller.require_fraction("gradient_tolerance", stopping.gradient_tolerance);
  caller.require_fraction("loss_tolerance", stopping.loss_tolerance);
  caller.require_fraction("step_tolerance", stopping.step_tolerance);
}

void Monitor::record(const Point& point) {
  keep_largest(largest_value_, point.x);
  keep_largest(largest_gradient_, point.gradient);
  if (!losses_.empty()) count_stalls(point);
  if (losses_.empty() || (std::isfinite(point.loss) && point.loss < best_.loss)) best_ = {point.x, point.loss};
  last_ = point.x;
  const auto iteration = std::ssize(losses_);
  losses_.push_back(point.loss);
  const bool cancelled = stopping_.progress && !stopping_.progress(iteration, point.loss);
  reason_ = verdict(point);
  if (!reason_ && cancelled) reason_ = StopReason::cancelled;
  if (!reason_ && iteration == stopping_.max_iterations) reason_ = StopReason::iteration_limit;
}

void Monitor::count_stalls(const Point& point) {
  const bool small_change = std::abs(point.loss - losses_.back()) <= stopping_.loss_tolerance * std::abs(point.loss);
  const bool small_step = is_small_step(point.x);
  small_changes_ = small_change ? small_changes_ + 1 : 0;
  small_steps_ = small_step ? small_steps_ + 1 : 0;
  obstructed_ = std::exchange(obstacle_now_, false) || (obstructed_ && (small_change || small_step));
}

// An unknown that tends to zero never settles in proportion to itself, so its size has a floor.
bool Monitor::is_small_step(const Vector& x) const {
  const double tolerance = stopping_.step_tolerance;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double size = std::max(std::abs(x[i]), tolerance * largest_value_[i]);
    if (std::abs(x[i] - last_[i]) > tolerance * size) return false;
  }
  return true;
}

// Each unknown is judged by its own gradient, so that a steep one cannot hide a shallow one. A start high on a steep
// wall would make any later gradient look small, so going as far again must also gain next to nothing.
bool Monitor::is_small_gradient(const Point& point) const {
  const Vector gradient = product(domain_.free_unknowns(point), point.gradient);
  double gain = 0;
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    if (std::abs(gradient[i]) > stopping_.gradient_tolerance * largest_gradient_[i]) return false;
    gain += std::abs(gradient[i] * (point.x[i] - domain_.start()[i]));
  }
  return gain <= stopping_.gradient_tolerance * std::abs(point.loss);
}

std::optional<StopReason> Monitor::verdict(const Point& point) const {
  if (!point.is_finite()) return StopReason::not_finite;
  if (tests_gradient_ && is_small_gradient(point)) return StopReason::small_gradient;
  if (small_changes_ < patience && small_steps_ < patience) return std::nullopt;
  if (obstructed_) return StopReason::not_finite;
  return small_changes_ >= patience ? StopReason::stalled_loss : StopReason::stalled_step;
}

// A smooth minimum can be located only to sqrt(epsilon), and a long computation may lose half the digits of its loss.
bool Monitor::is_lost_in_rounding(const Promise& promise, double epsilon) const {
  const double resolution = std::sqrt(epsilon);
  return promise.gain <= resolution * std::abs(losses_.back()) || promise.distance <= resolution * norm(largest_value_);
}

void Monitor::give_up(const Promise& promise, double epsilon) {
  if (obstacle_now_ || obstructed_) {
    reason_ = StopReason::not_finite;
  } else {
    reason_ = is_lost_in_rounding(promise, epsilon) ? StopReason::stalled_loss : StopReason::line_search_failed;
  }
}

Optimum<Leaves> Monitor::result(std::int64_t evaluations) const {
  return {domain_.layout().unpack(best_.x), best_.loss, losses_, evaluations, *reason_};
}

}  // namespace optimise
}  // namespace wholestep
