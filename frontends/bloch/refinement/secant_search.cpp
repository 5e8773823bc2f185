#include "frontends/bloch/refinement/secant_search.h"

#include <algorithm>
#include <limits>

#include "frontends/bloch/arrays.h"

namespace wholestep::bloch {
namespace {

/// A loss that rises by less than this fraction may be showing only its rounding.
constexpr double loss_noise = 1e-6;

/// A step, and the change of the gradient along it.
struct Secant {
  std::vector<double> step;
  std::vector<double> change;

  [[nodiscard]] double curvature() const { return inner_product(step, change); }
};

/// The product with the identity after the BFGS update for each secant.
std::vector<double> times_inverse_hessian(std::span<const Secant> secants, std::vector<double> vector) {
  if (secants.empty()) return vector;
  const Secant& last = secants.back();
  const double part = inner_product(last.step, vector) / last.curvature();
  vector = times_inverse_hessian(secants.first(secants.size() - 1), plus(std::move(vector), -part, last.change));
  return plus(vector, part - inner_product(last.change, vector) / last.curvature(), last.step);
}

/// What is known of the loss in one part.
class Part {
 public:
  Part(std::size_t first, std::size_t end, double small_enough)
      : first_(first), end_(end), small_enough_(small_enough) {}

  [[nodiscard]] std::vector<double> ascent(const Sample& here) const {
    const std::vector<double> gradient = of(here.gradient);
    std::vector<double> nothing(gradient.size());
    if (norm(gradient) <= small_enough_) return nothing;
    const std::vector<double> newton = times_inverse_hessian(secants_, gradient);
    return plus(nothing, std::min(radius_ / norm(newton), 1.0), newton);
  }

  /// The gradients at the two ends of a step can hide a rise between them. So after repeated failures, every part is
  /// suspect.
  void learn(const Sample& here, const Sample& next, bool is_suspect) {
    Secant secant{plus(of(next.point), -1, of(here.point)), plus(of(next.gradient), -1, of(here.gradient))};
    const double length = norm(secant.step);
    if (length == 0) return;
    const double descent = -inner_product(secant.step, of(here.gradient));
    const bool has_risen = secant.curvature() > 2 * descent;
    radius_ = has_risen || is_suspect ? length / 2 : std::max(radius_, 2 * length);
    // Where the loss is flat or concave, or the change lies across the step, only the length of the next is learnt.
    const double least = std::min(descent, length * length) / 4;
    if (secant.curvature() < std::max(least, 0.1 * length * norm(secant.change)))
      secant.change = plus(std::vector<double>(end_ - first_), std::max(secant.curvature(), least) / (length * length),
                           secant.step);
    if (secant.curvature() > 0) secants_.push_back(std::move(secant));
  }

 private:
  [[nodiscard]] std::vector<double> of(const std::vector<double>& whole) const {
    return {whole.data() + first_, whole.data() + end_};
  }

  std::size_t first_;
  std::size_t end_;
  double small_enough_;
  std::vector<Secant> secants_;
  double radius_ = std::numeric_limits<double>::infinity();
};

}  // namespace

std::optional<Sample> secant_search(const Objective& objective, const Sample& start, int max_trials) {
  constexpr int most_failures = 8;
  std::vector<Part> parts{{0, objective.shared, 0}};
  for (std::size_t first = objective.shared; first < start.point.size(); first += 2)
    parts.emplace_back(first, first + 2, objective.small_for_a_pair);
  Sample here = start;
  for (int trial = 0, failures = 0; trial < max_trials && failures < most_failures; ++trial) {
    std::vector<double> ascent;
    for (const Part& part : parts) std::ranges::copy(part.ascent(here), std::back_inserter(ascent));
    const std::optional<Sample> next = objective.sample(plus(here.point, -1, objective.shortened(std::move(ascent))));
    if (!next || !std::isfinite(next->loss)) break;
    failures = next->loss <= here.loss * (1 + loss_noise) ? 0 : failures + 1;
    for (Part& part : parts) part.learn(here, *next, failures > 1);
    if (failures > 0) continue;
    here = *next;
    if (objective.is_small(here.gradient)) return here;
  }
  return here.loss < start.loss ? std::optional(here) : std::nullopt;
}

}  // namespace wholestep::bloch
