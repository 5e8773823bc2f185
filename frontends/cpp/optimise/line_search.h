#pragma once

#include <optional>

#include "frontends/cpp/optimise/monitor.h"
#include "frontends/cpp/optimise/objectives.h"

namespace wholestep::optimise {

struct LineSearch {
  /// A point with a lower loss, if one was found.
  std::optional<Point> point;
  /// What the slopes along the line foresaw.
  Promise promise;
  /// Whether the step is as short as it is because a longer one was not finite.
  bool obstructed = false;
};

/// Searches the path project(origin + length * direction), which bends along each bound that it meets. The direction
/// must lead downhill and not into a bound that the origin is on. A length of 1 is tried first.
///
/// The point meets the strong Wolfe conditions if it can. A bend is a kink, where the slope may jump over the range
/// that they allow, so past one it is enough that the path has stopped falling steeply.
[[nodiscard]] LineSearch search_line(Loss& loss, const Domain& domain, const Point& origin, const Vector& direction);

}  // namespace wholestep::optimise
