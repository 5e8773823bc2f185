// Levenberg-Marquardt, with Moré's scaling of the unknowns and Nielsen's rule for the damping.

#include <limits>

#include "frontends/cpp/optimise/damped_step.h"
#include "frontends/cpp/optimise/monitor.h"
#include "frontends/cpp/optimise/objectives.h"

namespace wholestep::optimise {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();
/// A step is taken if it gains this much of what the model foresees.
constexpr double least_agreement = 1e-4;
/// These raise the damping by 2^210, which is enough to take it from its floor to where no step shows in the loss.
constexpr int max_dampings = 20;
constexpr double max_overestimate = 100;

double loss_of(const Vector& residuals) { return dot(residuals, residuals) / 2; }

/// Falls smoothly from 2, through 1 where the step gained half of what was foreseen, to 1/3.
double damping_factor(double agreement) { return std::max(1.0 / 3, 1 - std::pow(2 * agreement - 1, 3)); }

class LevenbergMarquardt {
 public:
  LevenbergMarquardt(const detail::LeastSquares& functions, const detail::Search& search,
                     const LevenbergMarquardtOptions& options, const Caller& caller)
      : domain_(search, caller),
        monitor_(options.stop, domain_, caller),
        residuals_(functions, domain_.layout(), options.max_inner_iterations, caller),
        sensitivities_(domain_.layout().size()),
        damping_(options.initial_damping) {}

  Optimum<Leaves> run() {
    here_ = linearise(domain_.start(), residuals_.evaluate(domain_.start()));
    monitor_.record(here_.point);
    while (monitor_.running()) iterate();
    return monitor_.result(residuals_.evaluations());
  }

 private:
  struct Iterate {
    Point point;
    std::unique_ptr<LinearModel> model;
  };

  [[nodiscard]] Iterate linearise(const Vector& x, const Vector& residuals) const {
    std::unique_ptr<LinearModel> model = residuals_.linearise(x, residuals);
    return {{x, loss_of(residuals), model->gradient()}, std::move(model)};
  }

  /// Raises the damping, ever faster, until a step is taken.
  void iterate() {
    update_sensitivities();
    Proposal proposal = propose();
    const Promise promise{norm(difference(proposal.x, here_.point.x)), std::abs(proposal.gain)};
    for (int trial = 1; trial <= max_dampings && can_show(proposal); ++trial) {
      if (proposal.gain > 0 && try_step(proposal)) return monitor_.record(here_.point);
      damping_ = std::ldexp(damping_, trial);
      proposal = propose();
    }
    if (!std::isfinite(proposal.gain)) monitor_.note_obstacle();
    monitor_.give_up(promise, residuals_.epsilon());
  }

  /// Keeping the largest stops an unknown from running away just as it loses its effect. Keeping it without limit would
  /// freeze one that started on a steep wall.
  void update_sensitivities() {
    const Vector latest = here_.model->sensitivities();
    for (std::size_t i = 0; i < latest.size(); ++i) {
      sensitivities_[i] = std::clamp(sensitivities_[i], latest[i], max_overestimate * latest[i]);
    }
  }

  [[nodiscard]] Proposal propose() const {
    return damped_step(*here_.model, here_.point, domain_, sensitivities_, damping_);
  }

  [[nodiscard]] bool can_show(const Proposal& proposal) const {
    return std::abs(proposal.gain) > epsilon * here_.point.loss;
  }

  bool try_step(const Proposal& proposal) {
    const Vector residuals = residuals_.evaluate(proposal.x);
    const double agreement = (here_.point.loss - loss_of(residuals)) / proposal.gain;
    if (!std::isfinite(agreement)) monitor_.note_obstacle();
    if (!(agreement > least_agreement)) return false;
    Iterate next = linearise(proposal.x, residuals);
    if (!next.point.is_finite()) {
      monitor_.note_obstacle();
      return false;
    }
    here_ = std::move(next);
    damping_ = std::max(damping_ * damping_factor(agreement), epsilon * epsilon);
    return true;
  }

  Domain domain_;
  Monitor monitor_;
  Residuals residuals_;
  Iterate here_;
  Vector sensitivities_;
  double damping_;
};

}  // namespace
}  // namespace wholestep::optimise

namespace wholestep::detail {

Optimum<Leaves> minimise(const LeastSquares& functions, const Search& search,
                         const LevenbergMarquardtOptions& options) {
  const optimise::Caller caller{"levenberg_marquardt", search.where};
  caller.require_positive("initial_damping", options.initial_damping);
  caller.require(options.max_inner_iterations >= 1, "max_inner_iterations", "at least 1", options.max_inner_iterations);
  return optimise::LevenbergMarquardt(functions, search, options, caller).run();
}

}  // namespace wholestep::detail
