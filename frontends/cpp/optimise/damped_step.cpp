#include "frontends/cpp/optimise/damped_step.h"

namespace wholestep::optimise {
namespace {

/// Later iterations finish what these leave of finding the active bounds.
constexpr int max_solves = 4;

/// Written without the difference of two losses, which would cancel near a minimum.
Proposal propose(const LinearModel& model, const Point& point, Vector x) {
  const Vector step = difference(x, point.x);
  const Vector change = model.times(step);
  return {std::move(x), -dot(point.gradient, step) - dot(change, change) / 2};
}

/// Zero for an unknown that is held by a bound or has no effect.
Vector units_of(const Vector& sensitivities, Vector free) {
  for (std::size_t i = 0; i < free.size(); ++i) free[i] = sensitivities[i] == 0 ? 0 : free[i] / sensitivities[i];
  return free;
}

/// Fixes each unknown that `target` has outside the bounds at its value in `projected`. Returns whether there was any.
bool pin_strays(const Domain& domain, const Vector& target, const Vector& projected, Vector& base, Vector& units) {
  bool found = false;
  for (std::size_t i = 0; i < target.size(); ++i) {
    if (domain.allows(i, target[i])) continue;
    base[i] = projected[i];
    units[i] = 0;
    found = true;
  }
  return found;
}

}  // namespace

// Projection alone leaves the other unknowns making up for a move that did not happen. So those that stray are pinned
// to their bounds, and the rest are solved for again.
Proposal damped_step(const LinearModel& model, const Point& point, const Domain& domain, const Vector& sensitivities,
                     double damping) {
  Vector units = units_of(sensitivities, domain.free_unknowns(point));
  Vector base = point.x;
  Vector target = add_scaled(base, 1, model.solve(model.residuals(), units, damping));
  Proposal latest = propose(model, point, domain.project(target));
  Proposal best = latest;
  for (int solves = 1; solves < max_solves && pin_strays(domain, target, latest.x, base, units); ++solves) {
    const Vector offset = add_scaled(model.residuals(), 1, model.times(difference(base, point.x)));
    target = add_scaled(base, 1, model.solve(offset, units, damping));
    latest = propose(model, point, domain.project(target));
    if (latest.gain > best.gain) best = latest;
  }
  return best;
}

}  // namespace wholestep::optimise
