#include "frontends/cpp/optimise/units.h"

#include <span>

namespace wholestep::optimise {
namespace {

constexpr std::int64_t longest_list = 100;
/// Below this ratio of curvatures, the quasi-Newton updates do better unaided.
constexpr double wide_ratio = 1e4;
/// A sensitivity within this many rounding errors of zero may be nothing else.
constexpr double noise = 100;

}  // namespace

Units::Units(const Layout& layout) : metric_(layout.size(), 1.0) {
  for (std::size_t tensor = 0; tensor < layout.types().size(); ++tensor) {
    const ir::Type& type = layout.types()[tensor];
    const std::size_t end = layout.offset(tensor + 1);
    const bool is_list = type.rank() <= 1 && type.size() <= longest_list;
    const std::size_t count = is_list ? (ir::is_complex(type.dtype) ? 2 : 1) : end - layout.offset(tensor);
    for (std::size_t first = layout.offset(tensor); first < end; first += count) groups_.push_back({first, count});
  }
}

// For a convex quadratic, y_i^2 / (s . y) is at most H_ii for any step s with y = H s, and its sum over conjugate steps
// is H_ii. An unknown that no step has moved yet shows in g_i^2 / (2 (f - f_min)), which is at most H_ii too.
// Both change with the units just as H_ii does, whichever way the steps went.
void Units::learn(const Point& from, const Point& to, double epsilon) {
  const Vector change = difference(to.gradient, from.gradient);
  const double curvature = dot(difference(to.x, from.x), change);
  gain_ += from.loss - to.loss;
  for (Group& group : groups_) {
    const auto mean_square = [&](const Vector& values) {
      const auto own = std::span(values).subspan(group.first, group.count);
      return std::inner_product(own.begin(), own.end(), own.begin(), 0.0) / static_cast<double>(group.count);
    };
    if (curvature > 0) group.from_secants += mean_square(change) / curvature;
    group.from_gradients = std::max(group.from_gradients, mean_square(to.gradient) / (2 * gain_));
    group.largest_square = std::max(group.largest_square, mean_square(to.x));
  }
  update_metric(epsilon);
}

void Units::update_metric(double epsilon) {
  double stiffest = 0;
  double weightiest = 0;
  for (const Group& group : groups_) {
    stiffest = std::max(stiffest, group.stiffness());
    weightiest = std::max(weightiest, group.stiffness() * group.largest_square);
  }
  if (!std::isfinite(stiffest)) return;
  const double least = std::pow(noise * epsilon, 2);
  const auto square_of_unit = [&](const Group& group) {
    const double own = group.stiffness();
    return own > least * stiffest || own * group.largest_square > least * weightiest ? stiffest / own : 1;
  };
  differ_ =
      differ_ || std::ranges::any_of(groups_, [&](const Group& group) { return square_of_unit(group) > wide_ratio; });
  if (!differ_) return;
  for (const Group& group : groups_) {
    std::ranges::fill(std::span(metric_).subspan(group.first, group.count), square_of_unit(group));
  }
}

}  // namespace wholestep::optimise
