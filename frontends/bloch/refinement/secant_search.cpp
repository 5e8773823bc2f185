#include "frontends/bloch/refinement/secant_search.h"

#include <algorithm>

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

}  // namespace

std::optional<Sample> secant_search(const Objective& objective, const Sample& start, double tolerance, int max_trials) {
  Sample here = start;
  std::vector<Secant> secants;
  for (int trial = 0; trial < max_trials; ++trial) {
    const std::vector<double> ascent = times_inverse_hessian(secants, here.gradient);
    const std::optional<Sample> next =
        objective.sample(plus(here.point, -1 / std::max(objective.overreach(ascent), 1.0), ascent));
    if (!next) break;
    const Secant secant{plus(next->point, -1, here.point), plus(next->gradient, -1, here.gradient)};
    const bool informative = secant.curvature() > 0;
    if (informative) secants.push_back(secant);
    if (next->loss <= here.loss * (1 + loss_noise)) {
      here = *next;
      if (norm(here.gradient) <= tolerance) return here;
    } else if (trial == 0 || !informative) {
      break;
    }
  }
  return here.loss < start.loss ? std::optional(here) : std::nullopt;
}

}  // namespace wholestep::bloch
