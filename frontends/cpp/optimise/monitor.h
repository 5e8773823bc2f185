#pragma once

#include <optional>

#include "frontends/cpp/optimise/domain.h"

namespace wholestep::optimise {

/// The best step that a method's derivatives foresee.
struct Promise {
  double distance = 0;
  /// By how much the loss should fall.
  double gain = 0;
};

/// Follows the iterations of any method: keeps the history and the best point, and decides when to stop.
class Monitor {
 public:
  Monitor(const Stopping& stopping, const Domain& domain, const Caller& caller);

  [[nodiscard]] bool running() const { return !reason_; }

  /// Takes the start, and then the end of each iteration.
  void record(const Point& point);
  /// Says that this iteration's step is cut short by a loss that is not finite. A stall is then no sign of a minimum.
  void note_obstacle() { obstacle_now_ = true; }
  /// For a method that moves even where the gradient is zero.
  void ignore_gradient() { tests_gradient_ = false; }

  /// Whether rounding errors of relative size `epsilon` explain why the promise could not be kept.
  [[nodiscard]] bool is_lost_in_rounding(const Promise& promise, double epsilon) const;
  /// Stops a method that can find no lower point.
  void give_up(const Promise& promise, double epsilon);

  [[nodiscard]] Optimum<Leaves> result(std::int64_t evaluations) const;

 private:
  void count_stalls(const Point& point);
  [[nodiscard]] bool is_small_step(const Vector& x) const;
  [[nodiscard]] bool is_small_gradient(const Point& point) const;
  [[nodiscard]] std::optional<StopReason> verdict(const Point& point) const;

  const Stopping& stopping_;
  const Domain& domain_;
  std::optional<StopReason> reason_;
  std::vector<double> losses_;
  Vector last_;
  Point best_;
  /// For each unknown, the largest magnitudes so far. They stand in for its units.
  Vector largest_value_;
  Vector largest_gradient_;
  /// How many of the latest iterations have had each.
  int small_changes_ = 0;
  int small_steps_ = 0;
  bool obstacle_now_ = false;
  /// Whether an obstacle has been met since the last iteration that made free progress.
  bool obstructed_ = false;
  bool tests_gradient_ = true;
};

}  // namespace wholestep::optimise
