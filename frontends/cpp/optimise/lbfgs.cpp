// L-BFGS with bounds, as a two-metric projection method after Bertsekas. Unknowns that are about to meet a bound follow
// the gradient, the others take a quasi-Newton step, and the line search projects the whole on to the bounds. Any
// number of bounds can thus be taken up or let go in one iteration.

#include "frontends/cpp/optimise/curvature.h"
#include "frontends/cpp/optimise/line_search.h"

namespace wholestep::optimise {
namespace {

/// The multiple of the gradient to try when no curvature is known. The step neither moves x by more than its own size
/// nor passes the minimum of a parabola that falls to zero, but it is long enough to show in the loss.
double first_scale(const Point& point, const Vector& free, const Vector& metric, double epsilon) {
  double slope = 0;
  double size = 0;
  for (std::size_t i = 0; i < free.size(); ++i) {
    slope = std::hypot(slope, free[i] * point.gradient[i] * std::sqrt(metric[i]));
    size = std::hypot(size, free[i] * point.x[i] / std::sqrt(metric[i]));
  }
  const double distance_to_zero = std::abs(point.loss) / slope;
  if (distance_to_zero == 0) return (size > 0 ? size : 1) / slope;
  const double longest = 2 * distance_to_zero;
  return (size > 0 ? std::clamp(size, std::cbrt(epsilon) * distance_to_zero, longest) : longest) / slope;
}

Vector choose_direction(const Point& point, const Curvature& curvature, const Domain& domain, double epsilon) {
  Vector free = domain.free_unknowns(point);
  const std::optional<double> known = curvature.scale(free);
  const double scale = known ? *known : first_scale(point, free, curvature.metric(), epsilon);
  const Vector steepest = scaled(-scale, product(product(point.gradient, free), curvature.metric()));
  // A quasi-Newton step that counted on moving these far could lead uphill as soon as they stopped.
  for (std::size_t i = 0; i < free.size(); ++i) {
    if (!domain.allows(i, point.x[i] + steepest[i])) free[i] = 0;
  }
  Vector direction = scaled(-1, curvature.apply(point.gradient, free, scale));
  for (std::size_t i = 0; i < free.size(); ++i) {
    if (free[i] == 0) direction[i] = steepest[i];
    if (domain.blocks(i, point.x[i], direction[i])) direction[i] = 0;
  }
  return direction;
}

Optimum<Leaves> run_lbfgs(const detail::Objective& objective, const detail::Search& search, const LbfgsOptions& options,
                          const Caller& caller) {
  caller.require(options.memory >= 1, "memory", "at least 1", options.memory);
  const Domain domain(search, caller);
  Monitor monitor(options.stop, domain, caller);
  Loss loss(objective, domain.layout(), caller);
  Curvature curvature(options.memory, domain.layout());

  Point point = loss.evaluate(domain.start());
  monitor.record(point);
  while (monitor.running()) {
    LineSearch line = search_line(loss, domain, point, choose_direction(point, curvature, domain, loss.epsilon()));
    if (line.obstructed) monitor.note_obstacle();
    if (line.point) {
      curvature.remember(point, *line.point, loss.epsilon());
      point = std::move(*line.point);
      monitor.record(point);
    } else if (curvature.empty() || monitor.is_lost_in_rounding(line.promise, loss.epsilon())) {
      monitor.give_up(line.promise, loss.epsilon());
    } else {
      curvature.forget();
    }
  }
  return monitor.result(loss.evaluations());
}

}  // namespace
}  // namespace wholestep::optimise

namespace wholestep::detail {

Optimum<Leaves> minimise(const Objective& objective, const Search& search, const LbfgsOptions& options) {
  return optimise::run_lbfgs(objective, search, options, {"lbfgs", search.where});
}

}  // namespace wholestep::detail
